// Page initialisation.

initialiseTheme(refreshFigures);
initialiseSelection();
initialiseTables();
initialiseFigures();
addEventListener("beforeprint", preparePrint);

unpackExtras().then(() => {
  attachTooltips();
  initialisePairs();
  initialiseDownloads();
  refreshFigures();
  performance.mark("ready");
});
