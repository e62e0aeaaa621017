// The fleet: a square for each host, under the cluster that holds it.

import { h } from './dom.js';
import { count, number } from './format.js';
import { card, empty, heading, meter, muted, pill, searchBox, searchFor } from './parts.js';
import { clusterLink, hostLink } from './route.js';
import { hostTones, memberTones } from './states.js';
import { waitsCard } from './waits.js';

// Up to this many hosts, there is room for their names.
const mostNamed = 60;

export function fleetPage({ fleet, namespaces }, choices) {
  const groups = [...fleet.clusters, ...fleet.spares];

  if (groups.length === 0) {
    return empty('No hosts yet', 'Enrol one with the line that `hostler token create` prints. Only namespaces that you may list are shown.');
  }

  const hosts = groups.flatMap((group) => group.hosts);
  const matches = searchFor(choices.search);
  const narrowed = choices.state || choices.search.trim();

  const shown = groups
    .map((group) => ({
      ...group,
      hosts: group.hosts.filter((host) =>
        (!choices.state || host.state === choices.state) && matches(host.name, host.address, host.labels, host.pool, group.name)),
    }))
    .filter((group) => !narrowed || group.hosts.length > 0);

  const look = { named: shown.reduce((sum, group) => sum + group.hosts.length, 0) <= mostNamed, qualified: namespaces.length > 1 };

  return [
    h('div', { class: 'top' },
      heading('Fleet', null, count(hosts.length, 'host'), count(fleet.clusters.length, 'cluster')),
      searchBox('Name, address or label', choices.search)),
    legend(hosts, choices.state),
    h('div', { class: 'columns' },
      h('div', { class: 'stack' },
        shown.map((group) => (group.name ? clusterCard(group, look) : sparesCard(group, look))),
        shown.length === 0 && empty('No host matches', 'Clear the search, or choose another state.')),
      h('aside', { class: 'stack' }, waitsCard(fleet.waits))),
  ];
}

function legend(hosts, chosen) {
  const byState = Map.groupBy(hosts, (host) => host.state);

  return h('div', { class: 'legend', role: 'group', 'aria-label': 'Hosts by state' }, Object.keys(hostTones).map((state) =>
    h('button', { name: 'state', value: state, 'aria-pressed': String(state === chosen), disabled: !byState.has(state) && state !== chosen },
      h('b', {}, number(byState.get(state)?.length ?? 0)), h('span', {}, square(state), state))));
}

const square = (state) => h('i', { class: `square ${state}` });

function clusterCard(cluster, look) {
  const byPool = Map.groupBy(cluster.hosts, (host) => host.pool ?? 'no pool');

  // Another provider's control plane is not among the pools, and a host that is leaving may have none.
  const others = [...byPool].filter(([name]) => !cluster.pools.some((pool) => pool.name === name));

  return card(
    [h('a', { href: clusterLink(cluster.namespace, cluster.name) }, cluster.name), pill(cluster.tone, cluster.state)],
    h('div', { class: 'details' }, look.qualified && muted(cluster.namespace), muted(cluster.version), etcd(cluster.etcd)),
    h('div', { class: 'pools' },
      cluster.pools.map((pool) => [
        h('div', { class: 'pool' }, h('span', {}, pool.name), muted(`${number(pool.ready)} / ${number(pool.desired)}`), rollout(pool.rollout)),
        grid(cluster.namespace, byPool.get(pool.name) ?? [], look),
      ]),
      others.map(([name, hosts]) => [h('div', { class: 'pool' }, h('span', {}, name)), grid(cluster.namespace, hosts, look)])));
}

function sparesCard({ namespace, hosts }, look) {
  return card('In no cluster', h('div', { class: 'details' }, look.qualified && muted(namespace), muted(count(hosts.length, 'host'))),
    h('div', { class: 'spares' }, grid(namespace, hosts, look)));
}

const rollout = (under) => under && under.updated < under.machines &&
  h('small', {}, 'Configured', meter(under.tone, under.updated, under.machines));

const etcd = (status) => status && h('span', { class: 'members muted' }, 'etcd', status.members.map(({ name, id, role, health }) =>
  h('i', { class: `dot tip ${memberTones[health]}`, role: 'img', 'aria-label': `${name ?? id}: ${role}, ${health}` })));

function grid(namespace, hosts, { named }) {
  return h('div', { class: named ? 'grid named' : 'grid' }, hosts.map(({ name, state, address }) => {
    const attributes = { href: hostLink(namespace, name), 'aria-label': [name, state, address].filter(Boolean).join(' · '), 'data-state': state };

    return named
      ? h('a', { ...attributes, class: 'tip' }, square(state), h('span', {}, name))
      : h('a', { ...attributes, class: `tip square ${state}` });
  }));
}
