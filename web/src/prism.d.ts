// The package's main file adds languages and plugins that the page has no use for.
declare module "prismjs/components/prism-core" {
  import Prism from "prismjs";
  export default Prism;
}
