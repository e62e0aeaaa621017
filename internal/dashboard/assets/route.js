// The fragment names the page: #/, #/NAMESPACE, #/NAMESPACE/clusters/NAME or #/NAMESPACE/hosts/NAME.

const link = (...parts) => `#/${parts.map(encodeURIComponent).join('/')}`;

export const fleetLink = (namespace = '') => link(namespace);

export const clusterLink = (namespace, name) => link(namespace, 'clusters', name);

export const hostLink = (namespace, name) => link(namespace, 'hosts', name);

// current returns the page's route, which is also the query for its views. No name that exists needs decoding.
export function current() {
  const [namespace, kind, name] = location.hash.slice(2).split('/');

  if (name && kind === 'clusters') return { namespace, cluster: name };
  if (name && kind === 'hosts') return { namespace, host: name };

  return namespace ? { namespace } : {};
}
