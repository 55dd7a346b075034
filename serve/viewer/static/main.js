// Starts the viewer, and follows the server's builds.

import { checkHealth, health } from "./generation.js";
import { announce, drawFrame, tabs } from "./frame.js";
import { t } from "./labels.js";
import { followBuild, start } from "./router.js";
import { startWork } from "./work/index.js";

const POLL_MS = 4000;

async function followBuilds() {
  if (document.hidden) return;
  const hadWiki = Boolean(health?.generation);
  try {
    const isNew = await checkHealth();
    if (isNew && hadWiki) announce(t("The wiki was rebuilt."));
    await followBuild();
  } catch {
    // What is on the screen stays readable. The reader's next request will report the cause.
  }
}

drawFrame();
startWork(tabs.get("work"), followBuilds);
await start();
setInterval(followBuilds, POLL_MS);
document.addEventListener("visibilitychange", followBuilds);
