// Which part of the graph the canvas shows. Screen positions are in CSS pixels.

const [FARTHEST, NEAREST, NEAREST_FIT] = [0.02, 6, 1.7];

export class Camera {
  x = 0;
  y = 0;
  scale = 1;
  // Of heights against widths, so that a round graph fills a tall or a wide window.
  stretch = 1;
  width = 0;
  height = 0;
  // Until the reader takes over, it keeps the whole graph in sight.
  isFitting = true;

  screenX = (node) => (node.x - this.x) * this.scale + this.width / 2;
  screenY = (node) => (node.y - this.y) * this.scale * this.stretch + this.height / 2;

  pan(dx, dy) {
    this.isFitting = false;
    this.x -= dx / this.scale;
    this.y -= dy / this.scale / this.stretch;
  }

  // What lies at the given point stays there.
  zoom(factor, atX = this.width / 2, atY = this.height / 2) {
    const [dx, dy] = [atX - this.width / 2, atY - this.height / 2];
    this.pan(-dx, -dy);
    this.scale = Math.min(Math.max(this.scale * factor, FARTHEST), NEAREST);
    this.pan(dx, dy);
  }

  fit(nodes) {
    const extent = (axis) =>
      nodes.reduce(
        ([low, high], n) => [Math.min(low, n[axis]), Math.max(high, n[axis])],
        [Infinity, -Infinity],
      );
    const [[left, right], [top, bottom]] = [extent("x"), extent("y")];
    [this.x, this.y] = [(left + right) / 2, (top + bottom) / 2];
    const [across, down] = [
      (this.width * 0.8) / (right - left),
      (this.height * 0.84) / (bottom - top),
    ];
    this.stretch = Math.min(Math.max(down / across || 1, 0.75), 1.6);
    const scale = Math.min(across, down / this.stretch);
    this.scale = Math.min(Math.max(scale || 1, FARTHEST), NEAREST_FIT);
  }
}
