// Messages that a page sends to itself. A browser delivers them within a moment, so here they take no time at all.
const MOST_MAIL_AT_ONCE = 20;  // a loop of messages must let time go on
const partners = new WeakMap();

// `details` are those of the message's event. `isWanted` is asked on delivery.
function mail(target, data, transfer, details = {}, isWanted = () => true) {
  const things = [...transfer?.transfer ?? (Array.isArray(transfer) ? transfer : [])];
  const ports = things.filter(thing => thing instanceof MessagePort);
  const copy = ports.length ? data : structuredClone(data, { transfer: things });
  browserState.mail.push(() => isWanted() && target.dispatchEvent(new MessageEvent('message', { ...details, data: copy, ports })));
}

async function deliverMail() {
  for (let count = 0; count < MOST_MAIL_AT_ONCE && browserState.mail.length; count++) {
    guarded(browserState.mail.shift());
    await promiseJobs();
  }
}

// A port that goes to a frame or a real worker is left to the browser, and so is its partner.
function letGoOf(transfer) {
  for (const port of transfer?.transfer ?? (Array.isArray(transfer) ? transfer : [])) {
    partners.delete(partners.get(port));
    partners.delete(port);
  }
}

window.MessageChannel = new Proxy(MessageChannel, {
  construct(Channel, args, kind) {
    const made = construct(Channel, args, kind);
    partners.set(made.port1, made.port2).set(made.port2, made.port1);
    return made;
  },
});

const postToPort = MessagePort.prototype.postMessage;
MessagePort.prototype.postMessage = function (data, transfer) {
  if (partners.has(this)) return mail(partners.get(this), data, transfer, {}, () => partners.has(this));
  letGoOf(transfer);
  return apply(postToPort, this, arguments);
};
after(MessagePort.prototype, 'close', function () { letGoOf([this]); });
after(Worker.prototype, 'postMessage', (_, data, transfer) => letGoOf(transfer));

// With frames in the page, there is no telling which window a message comes from.
const postToWindow = window.postMessage;
window.postMessage = function (data, options, transfer = options) {
  if (!window.length) return mail(window, data, transfer, { origin, source: window });
  letGoOf(transfer);
  return apply(postToWindow, window, arguments);
};
