// What the page and its worker tell each other.

export interface Order {
  model: File;
  data: File[];
  /** Keys and values for onnxfold_set_option. */
  options: [string, string][];
}

export type News =
  | { kind: "ready"; targets: string[] }
  | { kind: "loaded"; dimensions: string[] }
  | { kind: "progress"; step: string; done: number }
  | { kind: "log"; text: string }
  | { kind: "failed"; text: string }
  | { kind: "done"; files: File[]; page: string };
