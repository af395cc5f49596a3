// On a phone, JupyterLab's list of files leaves no room for a file. So fold it away whenever one is opened.
const narrow = matchMedia("(max-width: 700px)");
while (!window.jupyterapp) await new Promise((resolve) => setTimeout(resolve, 200));
const { shell, restored } = window.jupyterapp;

function makeRoom() {
  if (!narrow.matches) return;
  if (!shell.leftCollapsed) shell.collapseLeft();
  if (shell.isSideTabBarVisible("right")) shell.toggleSideTabBarVisibility("right");
}

await restored;
makeRoom();
narrow.onchange = makeRoom;
shell.currentChanged.connect(makeRoom);
// While it starts, JupyterLab unfolds the list again to show the file that the link names.
const untilTouched = () => makeRoom();
shell.layoutModified.connect(untilTouched);
for (const touch of ["pointerdown", "keydown"]) {
  addEventListener(touch, () => shell.layoutModified.disconnect(untilTouched), { capture: true, once: true });
}

// Keep the open file's name in the address, which JupyterLite clears, so that a reload comes back to it.
setInterval(() => {
  const path = shell.currentWidget?.context?.path;
  const search = path && `?${new URLSearchParams({ path })}`;
  if (search && search !== location.search) history.replaceState(history.state, "", search);
}, 1000);
