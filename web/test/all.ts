// The tests run in one process, so that they share the browser and the profiles.
import { after } from "node:test";
import { closeBrowser } from "./browser";
import "./kinds.test";
import "./numbers.test";
import { removeProfiles } from "./profiles";
import "./safety.test";
import "./views.test";

after(async () => {
  await closeBrowser();
  removeProfiles();
});
