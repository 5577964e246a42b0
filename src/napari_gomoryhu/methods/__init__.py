"""One short recipe per method, composed from graphs, cuts and regions."""
