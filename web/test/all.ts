// The tests run in one process, so that they share the browser and the profiles.
import "./data.test";
import "./kinds.test";
import "./numbers.test";
import "./safety.test";
import "./use";
import "./views.test";
