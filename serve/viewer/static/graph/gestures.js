// Mouse, touch and keys on the canvas, turned into moves of the camera, pointing, taps and steps.

const TAP_SLACK = 6;
const KEY_STEP = 60;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const ZOOMS = { "+": 1.3, "=": 1.3, "-": 1 / 1.3 };

export function watchGestures(canvas, camera, { moved, pointed, tapped, stepped, pressed }) {
  const pointers = new Map();
  const at = (event) => ({ x: event.offsetX, y: event.offsetY });
  const apart = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
  const on = (type, act) => canvas.addEventListener(type, act, { passive: false });
  let [travelled, isMouse] = [0, true];

  on("pointerdown", (event) => {
    if (event.button) return;
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, at(event));
    isMouse = event.pointerType === "mouse";
    travelled = pointers.size > 1 ? Infinity : 0;
  });
  on("pointermove", (event) => {
    const [before, now] = [pointers.get(event.pointerId), at(event)];
    if (!before) return pointed(now);
    pointers.set(event.pointerId, now);
    travelled += apart(before, now);
    if (travelled < TAP_SLACK) return;
    // With two fingers, the other one is the pivot.
    const other = [...pointers.values()].find((point) => point !== now);
    if (other)
      camera.zoom(
        apart(now, other) / (apart(before, other) || 1),
        (now.x + other.x) / 2,
        (now.y + other.y) / 2,
      );
    camera.pan((now.x - before.x) / pointers.size, (now.y - before.y) / pointers.size);
    moved();
  });
  // Not on release: a finger's click comes later, and would land on what had appeared under it.
  on("click", (event) => travelled < TAP_SLACK && tapped(at(event), isMouse));
  on("pointerup", (event) => pointers.delete(event.pointerId));
  on("pointercancel", (event) => pointers.delete(event.pointerId));
  on("pointerleave", (event) => event.pointerType === "mouse" && pointed(null));
  on("wheel", (event) => {
    event.preventDefault();
    // A pinch on a trackpad comes as small turns with Ctrl; some wheels count in lines.
    const speed = event.deltaMode ? 0.05 : event.ctrlKey ? 0.01 : 0.002;
    camera.zoom(Math.exp(-event.deltaY * speed), event.offsetX, event.offsetY);
    moved();
  });
  on("keydown", (event) => {
    const [arrow, zoom] = [ARROWS[event.key], ZOOMS[event.key]];
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (!(arrow || zoom)) return pressed(event.key);
    event.preventDefault();
    if (zoom) camera.zoom(zoom);
    else if (event.shiftKey) camera.pan(-arrow[0] * KEY_STEP, -arrow[1] * KEY_STEP);
    else stepped(...arrow);
    moved();
  });
}
