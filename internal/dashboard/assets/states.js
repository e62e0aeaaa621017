// The states of a host in the grid, in the order of the legend, with their tones.

export const hostTones = {
  Running: 'good',
  Changing: 'busy',
  Ailing: 'bad',
  Lost: 'bad',
  Free: '',
  Releasing: 'busy',
  Maintenance: 'held',
  Quarantined: 'held',
  Unfit: 'held',
};

export const memberTones = { healthy: 'good', unhealthy: 'bad', unknown: '' };
