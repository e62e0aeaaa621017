// A host: its machine's steps, its facts, and its agent's log.

import { h } from './dom.js';
import { ago, bytes, count } from './format.js';
import { card, facts, heading, muted, pill } from './parts.js';
import { clusterLink } from './route.js';
import { hostTones } from './states.js';
import { timeline } from './timeline.js';
import { waitsCard } from './waits.js';

export function hostPage(host) {
  const { machine, cluster } = host;

  return [
    heading(host.name, pill(hostTones[host.state], host.state),
      cluster && h('a', { href: clusterLink(host.namespace, cluster) }, cluster), machine?.pool, machine?.version),
    h('div', { class: 'columns' },
      h('div', { class: 'stack' }, machine && card('Steps', muted(machine.name), timeline(machine.steps)), logCard(host)),
      h('aside', { class: 'stack' }, host.waits.total > 0 && waitsCard(host.waits), aboutCard(host), labelsCard(host))),
  ];
}

function logCard({ log, logForbidden }) {
  const lack = logForbidden ? 'You may not read ConfigMaps here, and the log is one.' : 'The agent has run nothing yet.';

  return card('Log', null, log ? h('div', { class: 'log', tabindex: 0 }, h('pre', {}, log.trimEnd())) : h('p', { class: 'calm muted' }, lack));
}

function aboutCard({ facts: known, memoryBytes, enrolled, revision, machine }) {
  const instance = machine?.instance;

  return card('About', null, facts(
    ['Hostname', known.hostname],
    ['Addresses', known.addresses?.join(', ')],
    ['Hardware', known.cpus && `${known.architecture}, ${count(known.cpus, 'CPU')}, ${bytes(memoryBytes)}`],
    ['Instance', instance && [instance.id, instance.type, instance.zone, instance.spot && 'spot'].filter(Boolean).join(', ')],
    ['System', known.os],
    ['Kernel', known.kernel],
    ['Agent', known.agentVersion],
    ['Configuration', revision],
    ['Enrolled', ago(enrolled)]));
}

const labelsCard = ({ labels }) => labels && card('Labels', null,
  h('ul', { class: 'labels' }, Object.entries(labels).map(([key, value]) => h('li', {}, h('code', {}, `${key}=${value}`)))));
