"""The wiki as a static site, made of the viewer's rendering, styles and scripts."""
