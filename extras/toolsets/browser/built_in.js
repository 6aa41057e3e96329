// A form's fields and a document's forms hide the built-in properties that they are named after. This looks past them.
const builtIn = (node) => new Proxy(node, {
  get(_, name) {
    const value = Reflect.get(Object.getPrototypeOf(node), name, node);
    return typeof value == "function" ? value.bind(node) : value;
  },
});
