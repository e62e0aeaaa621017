// What several pages are made of.

import { h } from './dom.js';
import { number } from './format.js';

export const state = (tone, text) => h('span', { class: `state ${tone}` }, text);

export const pill = (tone, text) => h('span', { class: `state pill ${tone}` }, text);

export const muted = (...text) => h('span', { class: 'muted' }, text);

export const banner = (text) => h('p', { class: 'banner', role: 'alert' }, prose(text));

export const empty = (title, text) => h('div', { class: 'empty' }, h('h2', {}, title), h('p', {}, prose(text)));

export const card = (title, aside, ...body) => h('section', { class: 'card' }, h('header', {}, h('h2', {}, title), aside), body);

export const heading = (name, badge, ...details) =>
  h('div', { class: 'heading' }, h('h1', {}, name), badge, h('p', {}, details.filter(Boolean).map((detail) => h('span', {}, detail))));

export const meter = (tone, value, max) => h('span', { class: `meter ${tone}` },
  h('progress', { value: Math.min(value, max), max: Math.max(max, 1) }), `${number(value)} / ${number(max)}`);

export const table = (columns, rows) => h('div', { class: 'table' },
  h('table', {}, h('thead', {}, h('tr', {}, columns.map((column) => h('th', { scope: 'col' }, column)))), h('tbody', {}, rows)));

export const row = (...cells) => h('tr', {}, cells.map((cell) => h('td', {}, cell)));

// facts leaves out the pairs that have no value.
export const facts = (...pairs) =>
  h('dl', {}, pairs.filter(([, value]) => value).map(([name, value]) => [h('dt', {}, name), h('dd', {}, value)]));

// prose sets the commands in a message as code.
export const prose = (text) => text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? h('code', {}, part) : part));

// message sets what follows the first line apart, since that is a list or the end of a log.
export function message(text) {
  const [first, ...rest] = text.trim().split('\n');

  return [h('p', {}, prose(first)), rest.length > 0 && h('pre', { tabindex: 0 }, rest.join('\n'))];
}

// searchFor returns a test that passes if each word is in one of the texts.
export function searchFor(search) {
  const words = search.toLowerCase().split(/\s+/);

  return (...texts) => {
    const all = texts.join(' ').toLowerCase();

    return words.every((word) => all.includes(word));
  };
}

export const searchBox = (hint, value) =>
  h('input', { type: 'search', name: 'search', value, placeholder: hint, 'aria-label': hint, autocomplete: 'off' });
