// Stepping, the quiz and the inspector. No derivative is computed here: `story` holds them all.

const $ = (id) => document.getElementById(id);
const story = JSON.parse($("story").textContent);
const { nodes, steps, arrays } = story;
const camera = new Camera($("stage"));

const ABOUT = {
  upstream: "upstream gradient",
  local: "local derivative",
  operand: "used by the rule",
  contribution: "result",
  earlier: "added before",
  total: "gradient",
};
const INTRODUCTION =
  "Press Next or → to compute each value going forward, then each gradient going back. " +
  "Click a node for its numbers. Drag to pan; scroll or pinch to zoom.";

let position = 0; // how many steps have been taken
let player = null;
let inspected = null;
const verdicts = new Map(); // of the steps whose question has been answered

// The quiz asks for one entry of a step's result.
function questionOf(step) {
  const term = step?.terms.find(({ role }) => role === "contribution");
  const inSight = term && arrays[term.array].rows.slice(0, 6).map((row) => row.slice(0, 3));
  const entry = term && largestEntry(inSight);
  return entry && { ...entry, index: indexOf(arrays[term.array], entry.row, entry.column) };
}

const isOpen = (step) => $("quiz").checked && !verdicts.has(step) && Boolean(questionOf(step));

function goTo(wanted) {
  let target = Math.min(Math.max(wanted, 0), steps.length);
  const open = steps.findIndex((step, i) => i + 1 >= position && isOpen(step));
  if (open >= 0) target = Math.min(target, open + 1);
  if (target !== position) {
    $("guess").value = "";
    $("step").scrollTop = 0;
  }
  position = target;
  show();
  const step = steps[position - 1];
  if (step) camera.follow($(step.node));
  if (isOpen(step)) $("guess").focus({ preventScroll: true });
  if (isOpen(step) || position === steps.length) pause();
}

function known(id) {
  const taken = steps.slice(0, isOpen(steps[position - 1]) ? position - 1 : position);
  const own = taken.filter((step) => step.node === id);
  return { value: !nodes[id].formula || own.length > 0, gradient: own.some((s) => s.completes) };
}

function show() {
  const step = steps[position - 1];
  const samePhase = steps.filter(({ phase }) => phase === step?.phase);
  $("position").value = position;
  $("progress").value = step
    ? `${step.phase} ${samePhase.indexOf(step) + 1} of ${samePhase.length}`
    : `${steps.length} steps`;
  $("back").disabled = position === 0;
  $("next").disabled = position === steps.length || isOpen(step);
  showPicture(step);
  showStep(step);
  showInspector();
}

function showPicture(step) {
  camera.svg.classList.toggle("backward", step?.phase === "backward");
  camera.svg.classList.toggle("finished", position === steps.length && !isOpen(step));
  for (const id of Object.keys(nodes)) {
    const { value, gradient } = known(id);
    $(id).classList.toggle("has-value", value);
    $(id).classList.toggle("has-gradient", gradient);
    $(id).classList.toggle("lit", id === step?.node);
  }
  const backward = steps.slice(0, position).filter(({ phase }) => phase === "backward");
  const used = new Set(backward.flatMap(({ arrows }) => arrows));
  for (const edge of camera.svg.querySelectorAll(".edge")) {
    edge.classList.toggle("used", used.has(edge.id));
    edge.classList.toggle("lit", step?.arrows.includes(edge.id) ?? false);
  }
}

function showStep(step) {
  const isHidden = isOpen(step);
  const asked = $("quiz").checked ? questionOf(step) : undefined;
  $("title").textContent = step?.title ?? document.title;
  $("note").textContent = isHidden ? "" : (step?.note ?? `${INTRODUCTION} ${story.caveat}`);
  $("verdict").textContent = (asked && verdicts.get(step)) ?? "";
  $("question").hidden = !isHidden;
  $("prompt").textContent = asked?.index ? `What is entry ${asked.index} of the result?` : "What is the result?";
  const figures = (step?.terms ?? []).flatMap(({ role, name, array, sign }) => {
    const isResult = role === "contribution" || role === "total";
    const shown = isHidden && isResult ? null : arrays[array];
    const figure = figureOf(role, name, ABOUT[role] ?? "", shown, role === "contribution" ? { asked } : {});
    return sign ? [element("span", "sign", sign), figure] : [figure];
  });
  $("terms").replaceChildren(...figures);
}

function showInspector() {
  $("inspector").hidden = inspected === null;
  if (inspected === null) return;
  const node = nodes[inspected];
  const about = `(${arrays[node.value].shape.join(", ")})`.replace("()", "scalar");
  const options = { heat: $("heat").checked };
  const figures = [figureOf("value", "value", about, arrays[node.value], options)];
  if (node.gradient !== null) {
    const isHidden = $("quiz").checked && !known(inspected).gradient;
    const gradient = isHidden ? null : arrays[node.gradient];
    figures.push(figureOf("gradient", node.gradientName, "gradient", gradient, options));
  }
  $("inspected").textContent = node.formula ? `${node.name} = ${node.formula}` : node.name;
  $("contents").replaceChildren(...figures);
}

function inspect(id) {
  inspected = id;
  if (id !== null) $("heat").checked = arrays[nodes[id].value].rows.flat().length > 32;
  showInspector();
}

function answer(event) {
  event.preventDefault();
  const step = steps[position - 1];
  const parts = $("guess").value.replaceAll("−", "-").replaceAll(",", ".").split("/");
  const [above, below = 1] = parts.map((part) => (part.trim() ? Number(part) : NaN));
  const guess = above / below;
  if (parts.length > 2 || !Number.isFinite(guess)) {
    $("verdict").textContent = "Enter a number, such as -0.25 or 1/4.";
    return;
  }
  const { x } = questionOf(step);
  const isRight = Math.abs(guess - x) <= 0.02 * Math.abs(x) + 1e-15; // 0 may be computed as 1e-17
  const opening = isRight ? "Right" : `Not ${formatted(guess)}`;
  verdicts.set(step, `${opening}: it is ${formatted(x)}.`);
  show();
  $("next").focus();
}

function pause() {
  clearInterval(player);
  player = null;
  $("play").textContent = "Play";
}

function playOrPause() {
  if (player !== null) return pause();
  player = setInterval(() => goTo(position + 1), 1400);
  $("play").textContent = "Pause";
  goTo(position === steps.length ? 1 : position + 1);
}

function jump(target) {
  pause();
  goTo(target);
}

const next = () => jump(position + 1);
const back = () => jump(position - 1);
const toggleQuiz = () => $("quiz").click();

// No guess is typed with these, so they work while one is asked for. A clicker sends the first two.
const KEYS_WHILE_TYPING = {
  PageDown: next,
  PageUp: back,
  q: toggleQuiz,
  Q: toggleQuiz,
  Escape: () => inspect(null),
};
const KEYS = {
  ...KEYS_WHILE_TYPING,
  ArrowRight: next,
  ArrowLeft: back,
  Home: () => jump(0),
  End: () => jump(steps.length),
  " ": playOrPause,
  "+": () => camera.zoom(1.25),
  "=": () => camera.zoom(1.25),
  "-": () => camera.zoom(0.8),
  0: () => camera.fit(),
};
const BUTTONS = {
  next: "ArrowRight", back: "ArrowLeft", play: " ", close: "Escape",
  "zoom-in": "+", "zoom-out": "-", fit: "0",
};

for (const [id, key] of Object.entries(BUTTONS)) $(id).addEventListener("click", KEYS[key]);
addEventListener("keydown", (event) => {
  const isTyping = event.target === $("guess") && (event.target.value || event.key !== "ArrowLeft");
  const isPressing = event.key === " " && event.target.matches("button, [type=checkbox]");
  const action = (isTyping ? KEYS_WHILE_TYPING : KEYS)[event.key];
  if (!action || isPressing || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
});
for (const id of Object.keys(nodes)) {
  $(id).setAttribute("tabindex", 0);
  $(id).addEventListener("click", () => camera.travelled > 5 || inspect(id));
  $(id).addEventListener("keydown", (event) => event.key === "Enter" && inspect(id));
}
for (const tooltip of camera.svg.querySelectorAll("title")) tooltip.remove(); // Graphviz's ids
$("position").max = steps.length;
$("position").addEventListener("input", (event) => jump(Number(event.target.value)));
$("quiz").addEventListener("change", () => jump(position));
$("heat").addEventListener("change", showInspector);
$("question").addEventListener("submit", answer);
show();
