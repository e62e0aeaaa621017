// A cluster: its pools, their rollouts, etcd, and each machine.

import { h } from './dom.js';
import { ago, bytes, count, day, number } from './format.js';
import { card, facts, heading, meter, muted, pill, row, searchBox, searchFor, state, table } from './parts.js';
import { hostLink } from './route.js';
import { memberTones } from './states.js';
import { dots, timeline } from './timeline.js';
import { waitsCard } from './waits.js';

const firstMachines = 50;

export function clusterPage(cluster, choices) {
  return [
    heading(cluster.name, pill(cluster.tone, cluster.state), cluster.version, count(cluster.machines.length, 'machine'), cluster.endpoint),
    h('div', { class: 'columns' },
      h('div', { class: 'stack' }, poolsCard(cluster), machinesCard(cluster, choices)),
      h('aside', { class: 'stack' }, etcdCard(cluster), waitsCard(cluster.waits), aboutCard(cluster))),
  ];
}

function poolsCard({ pools, upgrade }) {
  const rows = pools.map(({ name, version, ready, desired, bounds, repair, rollout }) => row(
    [h('b', {}, name), h('small', {}, version, bounds && ` · autoscaled ${bounds.min}–${bounds.max}`)],
    meter(ready >= desired ? 'good' : 'busy', ready, desired),
    rollout ? meter(rollout.tone, rollout.updated, rollout.machines) : muted('none yet'),
    rollout && [state(rollout.tone, rollout.state), h('small', {}, rollout.revision, rollout.pinned && ' · pinned')],
    muted(repair)));

  return card('Pools', upgrade && h('div', { class: 'details' }, `Upgrade to ${upgrade.to}`, meter(upgrade.tone, upgrade.upgraded, upgrade.machines)),
    table(['Pool', 'Ready', 'Configured', 'Rollout', 'Repair'], rows));
}

function etcdCard({ etcd, namespace, state: clusterState }) {
  const lack = clusterState === 'Starting' ? 'The cluster has not started.' : 'Its control plane reports no members.';

  if (!etcd) return card('etcd', null, h('p', { class: 'calm muted' }, lack));

  const trouble = etcd.quorumLost ? 'Quorum lost' : etcd.alarms?.join(', ');

  return card('etcd', trouble ? pill('bad', trouble) : etcd.databaseBytes && muted(bytes(etcd.databaseBytes)),
    table(['Member', 'Role', 'Health'], etcd.members.map(({ name, id, role, health }) =>
      row(name ? h('a', { href: hostLink(namespace, name) }, name) : id, role, state(memberTones[health], health)))));
}

function aboutCard({ created, cni, virtualIP, virtualIPHolder, aws, snapshots, certificates }) {
  return card('About', null, facts(
    ['Created', ago(created)],
    ['Pod network', cni],
    ['Virtual IP', virtualIP && `${virtualIP}, held by ${virtualIPHolder ?? 'no connected host'}`],
    ['AWS', aws && [aws.region, aws.vpc].filter(Boolean).join(', ')],
    ['Last snapshot', snapshots && (snapshots.last ? ago(snapshots.last) : 'none')],
    ['Certificates', certificates && `expire ${day(certificates.expiry)}`]));
}

const atRest = (machine) => machine.steps.every((step) => step.tone === 'good');

function machinesCard({ machines, namespace }, { search, opened, all }) {
  const matches = searchFor(search);
  const found = machines
    .filter((machine) => matches(machine.name, machine.host, machine.pool, machine.state, machine.address))
    .sort((a, b) => atRest(a) - atRest(b));

  const rows = (all ? found : found.slice(0, firstMachines)).map((machine) => [
    row(
      h('button', { name: 'open', value: machine.name, 'aria-expanded': String(opened.has(machine.name)) }, machine.name),
      machine.host ? h('a', { href: hostLink(namespace, machine.host) }, machine.host) : muted('none'),
      muted(machine.version),
      dots(machine.steps),
      state(machine.tone, machine.state)),
    opened.has(machine.name) && h('tr', { class: 'opened' }, h('td', { colspan: 5 }, timeline(machine.steps))),
  ]);

  return card('Machines', searchBox('Name, host or state', search),
    table(['Machine', 'Host', 'Version', 'Steps', 'State'], rows),
    rows.length < found.length && h('footer', {}, h('button', { name: 'all' }, `Show all ${number(found.length)}`)));
}
