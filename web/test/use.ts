// The tests in which browsers differ: of focus, history and layout. Firefox runs them too.
import { after } from "node:test";
import { closeBrowser } from "./browser";
import "./finding.test";
import "./locks.test";
import "./place.test";
import { removeProfiles } from "./profiles";
import "./windows.test";

after(async () => {
  await closeBrowser();
  removeProfiles();
});
