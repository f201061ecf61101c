// Loses one frame and cuts the connection. `/lose TEXT` chooses the next frame that holds TEXT,
// whichever way it goes.
import { Socket } from "node:net";

export default function lossy(pi) {
  const state = (globalThis[Symbol.for("lossy")] ??= patch({ text: "" }));
  pi.registerCommand("lose", { description: "Lose a frame", handler: (text) => void (state.text = text) });
}

function patch(state) {
  const { connect, write, emit } = Socket.prototype;
  const toSidecar = new WeakSet();
  const loses = (socket, data) => {
    if (!state.text || !toSidecar.has(socket) || !String(data).includes(state.text)) return false;
    process.stderr.write(`lost ${state.text}\n`);
    state.text = "";
    socket.destroy();
    return true;
  };
  Socket.prototype.connect = function (...args) {
    if (args.flat()[0]?.path) toSidecar.add(this);
    return connect.apply(this, args);
  };
  Socket.prototype.write = function (data, ...rest) {
    return loses(this, data) || write.call(this, data, ...rest);
  };
  Socket.prototype.emit = function (name, ...rest) {
    return (name === "data" && loses(this, rest[0])) || emit.call(this, name, ...rest);
  };
  return state;
}
