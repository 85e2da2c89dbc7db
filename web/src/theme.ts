// The choice of light or dark is the reader's, so it is kept by the browser and not in the address.
const root = document.documentElement;
const key = "tally-theme";

function withStorage(act: (storage: Storage) => void) {
  try {
    act(localStorage);
  } catch {
    // A sandboxed page has none, and keeps its theme only until it is closed.
  }
}

export const restoreTheme = () =>
  withStorage((storage) => (root.dataset.theme = storage.getItem(key) ?? ""));

export function toggleTheme() {
  const theme = getComputedStyle(root).colorScheme === "dark" ? "light" : "dark";
  root.dataset.theme = theme;
  withStorage((storage) => storage.setItem(key, theme));
}
