// A machine's steps, in full and as a row of dots.

import { h } from './dom.js';
import { ago, moment, span } from './format.js';
import { message } from './parts.js';

const progress = (step) => (step.tone === 'good' ? 'done' : step.tone ? 'under way' : 'to come');

export function timeline(steps) {
  return h('ol', { class: 'timeline' }, steps.map((step, index) => h('li', { class: step.tone ?? 'ahead' },
    h('i', { class: 'dot', role: 'img', 'aria-label': progress(step) }),
    h('div', {}, h('b', {}, step.name), step.detail && message(step.detail)),
    step.at && h('time', { datetime: step.at }, h('span', {}, lapse(step, steps.slice(0, index))), moment(step.at)))));
}

// lapse is the time since the last step that has one.
function lapse(step, earlier) {
  const before = earlier.findLast((other) => other.at);
  const passed = before ? Date.parse(step.at) - Date.parse(before.at) : -1;

  return step.tone === 'good' && passed >= 0 ? `+${span(passed)}` : ago(step.at);
}

export const dots = (steps) => h('span', { class: 'dots' }, steps.map((step) =>
  h('i', { class: `dot tip ${step.tone ?? 'ahead'}`, role: 'img', 'aria-label': `${step.name}: ${progress(step)}` })));
