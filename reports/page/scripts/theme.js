// The light and the dark theme, and the adaptation of series colours to each.

const GLYPHS = {
  circle: "●", square: "■", diamond: "◆", "triangle-up": "▲", "triangle-down": "▼", "triangle-left": "◄",
  "triangle-right": "►", pentagon: "⬟", hexagon: "⬢", star: "★", cross: "✚", x: "✕",
};
const PALETTES = {
  light: { name: "light", paper: "#ffffff", ink: "#1d1d24", soft: "#5d5d68", rule: "#e9e9ee" },
  dark: { name: "dark", paper: "#16171c", ink: "#e8e8ee", soft: "#a6a6b3", rule: "#2b2c34" },
};
let theme = PALETTES.light;

function setTheme(name) {
  theme = PALETTES[name];
  document.documentElement.dataset.theme = name;
  document.getElementById("theme").textContent = name === "dark" ? "Light theme" : "Dark theme";
  for (const swatch of findAll("[data-swatch]")) {
    const style = report.algorithms[swatch.dataset.swatch];
    swatch.dataset.glyph = GLYPHS[style.marker];
    swatch.style.color = adaptColour(style.colour, theme);
  }
}

// On a dark page, a dark colour is mixed with white until it has enough contrast.
function adaptColour(colour, palette) {
  if (colour === report.ink) return palette.ink;
  if (palette.name === "light") return colour;
  const [red, green, blue] = [1, 3, 5].map((start) => parseInt(colour.slice(start, start + 2), 16));
  const brightness = 0.299 * red + 0.587 * green + 0.114 * blue;
  const white = Math.max(0, (135 - brightness) / (255 - brightness));
  return `rgb(${[red, green, blue].map((part) => Math.round(part + white * (255 - part)))})`;
}

function initialiseTheme(onChange) {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const applyTheme = (dark) => {
    setTheme(dark ? "dark" : "light");
    onChange();
  };
  // Printing switches the system's theme to light and back, which must not override the user's choice.
  system.addEventListener("change", () => matchMedia("print").matches || applyTheme(system.matches));
  document.getElementById("theme").addEventListener("click", () => applyTheme(theme.name === "light"));
  setTheme(system.matches ? "dark" : "light");
}
