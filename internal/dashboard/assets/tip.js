// Shows the label of a square or a dot beside it, while it has the pointer or the focus.

const tip = document.getElementById('tip');
const margin = 8;

function show({ target }) {
  const subject = target.closest?.('.tip');

  tip.hidden = !subject;
  if (!subject) return;

  tip.textContent = subject.ariaLabel;

  const box = subject.getBoundingClientRect();
  const left = Math.min(box.left + (box.width - tip.offsetWidth) / 2, document.documentElement.clientWidth - tip.offsetWidth - margin);

  tip.style.translate = `${Math.round(Math.max(margin, left))}px ${Math.round(box.top - tip.offsetHeight - margin)}px`;
}

for (const event of ['pointerover', 'focusin', 'scroll', 'hashchange']) addEventListener(event, show);
