// The packages that opencode provides to terminal plugins, as far as they are used.

declare module "solid-js" {
  export function createSignal<T>(value: T): [() => T, (value: T) => void];
}

declare module "@opentui/solid" {
  export function createElement(tag: "text"): object;
  export function setProp(element: object, name: string, value: unknown): void;
  export function insert(element: object, content: () => string): void;
}
