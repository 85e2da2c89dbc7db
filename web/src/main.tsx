import { render } from "preact";
import { App } from "./App";
import { loadPage } from "./data";
import { openProfile } from "./model/profile";

const root = document.getElementById("app") as HTMLElement;
loadPage().then(
  (page) => render(<App page={page} profiles={page.profiles.map(openProfile)} />, root),
  (error) => render(<p class="empty">This report cannot be read: {String(error)}</p>, root),
);
