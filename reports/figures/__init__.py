"""Chart descriptions as data. `static` renders them with Matplotlib, and the HTML page renders them with Plotly."""
