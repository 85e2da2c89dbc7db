import { render } from "preact";
import { Editions } from "./Editions";
import { restoreTheme } from "./theme";

restoreTheme();
render(<Editions />, document.getElementById("app") as HTMLElement);
