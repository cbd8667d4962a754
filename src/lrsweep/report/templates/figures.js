const narrow = matchMedia("(max-width: 800px)");
const touch = matchMedia("(pointer: coarse)");
const dark = matchMedia("(prefers-color-scheme: dark)");

function theme() {
  const colour = (name) => getComputedStyle(document.body).getPropertyValue(name).trim();
  const axis = { gridcolor: colour("--rule"), spikecolor: colour("--faint"), spikethickness: 1 };
  return {
    font: { family: "system-ui, sans-serif", color: colour("--text") },
    paper_bgcolor: colour("--paper"),
    plot_bgcolor: colour("--paper"),
    hoverlabel: { namelength: -1 },
    margin: { t: 25, r: 10, b: 45, l: 70 },
    legend: { tracegroupgap: 0, font: { size: narrow.matches ? 11 : 12 } },
    xaxis: axis,
    yaxis: axis,
  };
}

// plotly.js does not wrap a name, and lets a long one squeeze the plot.
function wrapped(name) {
  return name.replace(/(?=.{49})(.{1,48}) /g, "$1 <br>");
}

// On a narrow screen the legend goes below the plot, which keeps its height.
function legendBelow(data, layout) {
  const listed = data.filter((trace) => trace.name && trace.showlegend !== false);
  const lines = listed.flatMap((trace) => trace.name.split("<br>")).length;
  layout.legend = { x: -0.2, y: -50 / (layout.height - 80), yanchor: "top" };
  layout.margin = { b: 55 + 20 * lines, autoexpand: false };
  layout.height += 20 * lines;
}

function showAlone(element, group) {
  const isAlone = element.data.every((trace) => (trace.visible !== "legendonly") === (trace.legendgroup === group));
  const visible = element.data.map((trace) => isAlone || trace.legendgroup === group || "legendonly");
  Plotly.restyle(element, { visible });
}

async function draw(element, spec) {
  const { data, layout } = JSON.parse(spec);
  for (const trace of data) trace.name &&= wrapped(trace.name);
  if (narrow.matches && data.some((trace) => trace.name)) legendBelow(data, layout);
  layout.template = { layout: theme() };
  layout.dragmode = touch.matches ? false : "zoom"; // so that a swipe scrolls the page
  element.style.height = `${layout.height}px`;
  const buttons = [["toImage", "zoom2d", "pan2d", "resetScale2d"]];
  await Plotly.newPlot(element, data, layout, { responsive: true, displaylogo: false, modeBarButtons: buttons });
  element.on("plotly_legenddoubleclick", ({ curveNumber }) => {
    showAlone(element, element.data[curveNumber].legendgroup);
    return false;
  });
}

for (const element of document.querySelectorAll(".figure")) {
  const spec = element.firstElementChild.textContent;
  draw(element, spec);
  for (const query of [narrow, dark]) query.addEventListener("change", () => draw(element, spec));
}
