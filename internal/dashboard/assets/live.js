// Follows the server's stream of views, and asks again whenever it ends.

const firstPause = 500;
const longestPause = 8000;

// follow calls show with each view, and fail with the reason that there are none, until the signal.
export async function follow(route, signal, { show, fail }) {
  for (let pause = firstPause; !signal.aborted; pause = Math.min(2 * pause, longestPause)) {
    const problem = await read(route, signal, (view) => {
      pause = firstPause;
      show(view);
    });

    if (!signal.aborted) fail(problem);

    await new Promise((resume) => setTimeout(resume, pause));
  }
}

// read returns why the stream ended. Refused says that the viewer may no longer see what the page has.
async function read(route, signal, show) {
  let response;

  try {
    response = await fetch(`views?${new URLSearchParams(route)}`, { signal });
    if (!response.ok) return { text: (await response.text()).trim(), refused: [400, 401, 403].includes(response.status) };
  } catch {
    return { text: '`hostler dashboard` has stopped. Run it again for a new link.' };
  }

  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();

  for (let rest = ''; ;) {
    const { value, done } = await reader.read().catch(() => ({ done: true }));
    if (done || signal.aborted) return { text: 'The connection to the server has ended.' };

    const lines = (rest + value).split('\n');

    rest = lines.pop();
    if (lines.length > 0) show(JSON.parse(lines.at(-1)));
  }
}
