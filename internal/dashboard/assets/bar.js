// The bar above every page: where one is, as whom, and whether it is live.

import { h } from './dom.js';
import { fleetLink } from './route.js';

export function bar({ route, view, viewer, problem }) {
  const [tone, word] = problem ? ['bad', problem.refused ? 'Refused' : 'Reconnecting'] : view ? ['good', 'Live'] : ['', 'Connecting'];
  const name = route.host ?? route.cluster;

  return h('div', { class: 'bar' },
    h('a', { class: 'brand', href: fleetLink() }, 'Hostler'),
    h('nav', { 'aria-label': 'Place' },
      name ? [h('a', { href: fleetLink(route.namespace) }, route.namespace), h('span', {}, name)] : chooser(route, viewer?.namespaces ?? [])),
    h('span', { class: 'user' }, viewer?.user),
    h('span', { id: 'status', class: `state ${tone}`, role: 'status' }, word));
}

function chooser(route, namespaces) {
  return [
    h('button', { class: 'chooser', popovertarget: 'namespaces' }, route.namespace ?? 'All namespaces'),
    h('div', { id: 'namespaces', popover: 'auto' },
      h('a', { href: fleetLink() }, 'All namespaces'),
      namespaces.map((name) => h('a', { href: fleetLink(name) }, name))),
  ];
}
