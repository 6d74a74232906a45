// Beats twenty times a second, even when the tab is in the background.
let beat = 0;
onmessage = ({ data }) => {
  clearInterval(beat);
  if (data === 'start') beat = setInterval(() => postMessage('tick'), 50);
};
