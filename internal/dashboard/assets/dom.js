// Describes elements, and brings the page into line with a description. Text never passes through a parser.

// Controls, and the marks that reorder text.
const unprintable = /[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
const controlPictures = 0x2400;

// printable shows a control character as its picture, such as ␛.
export function printable(text) {
  return String(text).replace(unprintable, (found) => (found < ' ' ? String.fromCharCode(controlPictures + found.charCodeAt(0)) : '\ufffd'));
}

const present = (value) => value !== undefined && value !== null && value !== false && value !== '';

// h describes an element. Attributes and children that are absent, false or empty are left out.
export function h(tag, attributes, ...children) {
  return { tag, attributes, children };
}

const written = new WeakMap();

// patch changes only what differs, so that focus, selection and scrolling outlast an update.
export function patch(parent, children) {
  let node = parent.firstChild;

  for (const child of children.flat(Infinity).filter(present)) {
    const name = child.tag?.toUpperCase() ?? '#text';

    if (node?.nodeName !== name) {
      const made = child.tag ? document.createElement(child.tag) : document.createTextNode('');

      node ? node.replaceWith(made) : parent.append(made);
      node = made;
    }

    if (child.tag) {
      setAttributes(node, child.attributes);
      patch(node, child.children);
    } else if (node.data !== printable(child)) {
      node.data = printable(child);
    }

    node = node.nextSibling;
  }

  while (node) {
    const surplus = node;

    node = node.nextSibling;
    surplus.remove();
  }
}

function setAttributes(element, attributes) {
  const before = written.get(element) ?? {};

  for (const name of Object.keys({ ...before, ...attributes })) {
    const value = attributes[name];

    if (value !== before[name]) {
      present(value) ? element.setAttribute(name, printable(value)) : element.removeAttribute(name);
    }
  }

  written.set(element, attributes);
}
