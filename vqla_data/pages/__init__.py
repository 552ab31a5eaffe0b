"""Tables, plots, drawn boxes and the self-contained HTML page that holds them."""
