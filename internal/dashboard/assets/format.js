// Puts numbers and times into words.

export const number = (value) => value.toLocaleString('en');

export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? '' : 's'}`;

export function bytes(value) {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];
  const power = Math.min(Math.floor(Math.log2(Math.max(value, 1)) / 10), units.length - 1);

  return `${Number((value / 1024 ** power).toFixed(1))} ${units[power]}`;
}

export function span(milliseconds) {
  const seconds = Math.max(0, Math.round(milliseconds / 1000));

  for (const [unit, size] of [['d', 86400], ['h', 3600], ['min', 60]]) {
    if (seconds >= 2 * size) return `${Math.floor(seconds / size)} ${unit}`;
  }

  return `${seconds} s`;
}

export const ago = (time) => `${span(Date.now() - Date.parse(time))} ago`;

const moments = new Intl.DateTimeFormat(undefined, {
  month: 'short', day: 'numeric', hour: '2-digit', minute: '2-digit', second: '2-digit', hourCycle: 'h23',
});
const days = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium' });

export const moment = (time) => moments.format(new Date(time));

export const day = (time) => days.format(new Date(time));
