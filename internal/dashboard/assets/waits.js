// Why things wait.

import { h } from './dom.js';
import { number } from './format.js';
import { card, message, muted } from './parts.js';
import { clusterLink, hostLink } from './route.js';

export function waitsCard({ shown, total }) {
  return card('Waiting', total > 0 && muted(number(total)),
    total === 0 && h('p', { class: 'calm state good' }, 'Nothing waits.'),
    h('ul', { class: 'waits' }, shown.map(wait)),
    total > shown.length && h('footer', {}, `${number(total - shown.length)} more are left out.`));
}

function wait({ kind, namespace, cluster, names, others, state, tone, reason }) {
  const subject = (name) => h('a', { href: kind === 'host' ? hostLink(namespace, name) : clusterLink(namespace, cluster) },
    kind === 'pool' ? `${cluster} / ${name}` : name);

  return h('li', { class: tone },
    h('div', { class: 'kind' }, h('span', {}, names.length > 1 ? `${number(names.length + (others ?? 0))} ${kind}s` : kind), h('b', {}, state)),
    h('h3', {}, names.map((name, index) => [index > 0 && ', ', subject(name)]), others && muted(` and ${number(others)} more`)),
    message(reason));
}
