// Holds the page's state, and draws it again after each view and each input.

import { bar } from './bar.js';
import { clusterPage } from './cluster.js';
import { patch, printable } from './dom.js';
import { fleetPage } from './fleet.js';
import { hostPage } from './host.js';
import { follow } from './live.js';
import { banner, empty } from './parts.js';
import { current } from './route.js';
import './tip.js';

// Ages go on growing while nothing changes.
const ageRefresh = 5000;

const state = { route: {}, view: null, viewer: null, problem: null, choices: null };
let following = new AbortController();

function page({ route, view, problem, choices }) {
  if (!view) return problem ? empty('Nothing to show', problem.text) : [];
  if (view.fleet) return fleetPage(view, choices);
  if (view.cluster) return clusterPage(view.cluster, choices);
  if (view.host) return hostPage(view.host);

  return empty('Not found', `The namespace ${route.namespace} has no ${route.host ? `host ${route.host}` : `cluster ${route.cluster}`}.`);
}

function draw() {
  const stale = state.view && state.problem;

  document.title = printable([state.route.host ?? state.route.cluster ?? state.route.namespace, 'Hostler'].filter(Boolean).join(' · '));
  patch(document.getElementById('bar'), [bar(state), stale && banner(`${state.problem.text} What you see may be out of date.`)]);
  patch(document.getElementById('page'), [page(state)]);
}

function update(change) {
  Object.assign(state, change);
  draw();
}

// A tab that is hidden holds no stream, so it costs the server nothing.
function connect() {
  following.abort();
  following = new AbortController();

  if (document.hidden) return;

  follow(state.route, following.signal, {
    show: (view) => update({ view, viewer: view, problem: null }),
    fail: (problem) => update({ problem, view: problem.refused ? null : state.view }),
  });
}

function navigate() {
  update({ route: current(), view: null, problem: null, choices: { search: '', state: '', opened: new Set(), all: false } });
  connect();
}

const actions = {
  state: (value, choices) => { choices.state = choices.state === value ? '' : value; },
  open: (value, { opened }) => opened.delete(value) || opened.add(value),
  all: (_, choices) => { choices.all = true; },
};

document.addEventListener('click', ({ target }) => {
  const button = target.closest('button[name]');

  target.closest('[popover]')?.hidePopover();

  if (button) {
    actions[button.name](button.value, state.choices);
    draw();
  }
});

document.addEventListener('input', ({ target }) => {
  state.choices.search = target.value;
  draw();
});

document.addEventListener('visibilitychange', connect);
addEventListener('hashchange', navigate);
setInterval(() => document.hidden || state.view?.fleet || draw(), ageRefresh);
navigate();
