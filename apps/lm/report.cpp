#include "lm/report.hpp"

#include <cmath>

#include "lm/progress.hpp"
#include "support/chart.hpp"

namespace lm {
namespace {

constexpr std::string_view kHead = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; }
body { font: 16px/1.5 system-ui, sans-serif; max-width: 45rem; margin: 2rem auto; padding: 0 1rem; }
h1 { font-size: 1.6rem; line-height: 1.25; overflow-wrap: anywhere; }
h2 { font-size: 1.2rem; margin-top: 2.2rem; }
h3 { font-size: 1rem; margin-bottom: 0.3rem; }
svg { max-width: 100%; height: auto; }
pre { margin: 0; padding: 0.7rem; border-radius: 6px; background: #8882; white-space: pre-wrap;
      overflow-wrap: anywhere; }
th { font-weight: normal; text-align: left; padding-right: 1.5rem; opacity: 0.75; }
td { overflow-wrap: anywhere; }
dl { display: flex; flex-wrap: wrap; gap: 0.8rem 2.4rem; }
dt, small { font-size: 0.85rem; opacity: 0.75; }
dd { margin: 0; font-size: 1.5rem; }
</style>
)";

std::string as_text(std::string_view bytes) { return support::escaped(printable(bytes)); }

std::string with_commas(std::size_t count) { return fmt::format("{}", fmt::group_digits(count)); }

std::string summary(const RunFacts& facts, const History& history, RunState state) {
  constexpr std::array kStates{"Saved at", "Stopped at", "Diverged to NaN or infinity after",
                               "Finished at"};
  const History::Point last = history.points.empty() ? History::Point() : history.points.back();
  std::string out =
      fmt::format("<p>{} step {} of {}.</p>\n<dl>\n", kStates.at(static_cast<std::size_t>(state)),
                  with_commas(facts.step), with_commas(facts.settings.steps));
  const auto add = [&](std::string_view name, const std::string& figure) {
    out += fmt::format("<div><dt>{}</dt><dd>{}</dd></div>\n", name, figure);
  };
  if (history.final_loss) add("Validation loss", fmt::format("{:.4f}", *history.final_loss));
  if (history.markov_loss) add("Markov chain", fmt::format("{:.4f}", *history.markov_loss));
  std::vector<double> speeds;
  for (const History::Point& point : history.points) {
    if (point.characters_per_second) speeds.push_back(*point.characters_per_second);
  }
  std::ranges::sort(speeds);
  if (!speeds.empty()) add("Characters a second", abbreviated(speeds[speeds.size() / 2]));
  add("Time in steps", clock_time(last.seconds));
  return out + "</dl>\n";
}

std::string charts(const RunFacts& facts, const History& history) {
  if (history.points.empty()) return "";
  support::Chart losses{"Step", "Nats per character", {{"Training"}, {"Validation"}}};
  support::Chart speeds{"Step", "Characters a second", {{}}, /*from_zero=*/true};
  for (const History::Point& point : history.points) {
    const auto add = [&](support::Chart::Curve& curve, std::optional<double> value) {
      if (!value) return;
      curve.xs.push_back(static_cast<double>(point.step));
      curve.ys.push_back(*value);
    };
    // The first steps would squeeze all the others into a band at the bottom.
    if (point.step >= facts.step / 40) add(losses.curves[0], point.loss);
    add(losses.curves[1], point.validation_loss);
    add(speeds.curves[0], point.characters_per_second);
  }
  if (history.markov_probe_loss)
    losses.curves.push_back({"Markov chain", {}, {*history.markov_probe_loss}});
  return fmt::format(
      "<h2>Loss</h2>\n{}<p><small>Lower is better. The figures at the top are for all {} held-out "
      "characters. Here the validation curve and the Markov chain (7-grams, Kneser-Ney) are scored "
      "on "
      "the first {}. The training loss includes any dropout, and its first fortieth is left "
      "out.</small></p>\n{}",
      support::svg(losses), with_commas(facts.held_out_size), with_commas(facts.probe_size),
      speeds.curves[0].xs.empty() ? "" : "<h2>Speed</h2>\n" + support::svg(speeds));
}

std::string samples(const History& history) {
  std::string out = history.samples.empty() ? "" : "<h2>Samples</h2>\n";
  // A browser drops the first line break in a <pre>.
  for (const auto& [step, text] : history.samples)
    out += fmt::format("<h3>Step {}</h3>\n<pre dir=\"auto\">\n{}</pre>\n", with_commas(step),
                       as_text(text));
  return out;
}

std::string tables(const RunFacts& facts) {
  const auto row = [](std::string_view name, std::string_view value) {
    return fmt::format("<tr><th scope=\"row\">{}</th><td>{}</td></tr>\n", name, as_text(value));
  };
  std::string out =
      "<h2>The run</h2>\n<table>\n" + row("Device", facts.device) +
      row("Text", fmt::format("{}, {} characters", facts.text_name, with_commas(facts.text_size))) +
      row("Weights", with_commas(facts.weights)) + "</table>\n<h2>Settings</h2>\n<table>\n";
  const std::string_view unused = facts.settings.model == Kind::gpt ? "embedding" : "heads";
  for_each_setting(
      [&](const auto& quantity, auto value) {
        if (quantity.name != unused &&
            (facts.settings.base || quantity.name != std::string_view("lora")))
          out += row(fmt::format("<code>--{}</code>", quantity.name), quantity.show(value));
      },
      facts.settings);
  return out + "</table>\n";
}

}  // namespace

std::string html_report(const RunFacts& facts, const History& history, RunState state) {
  const std::string title =
      as_text(fmt::format("Training {} on {}", describe(facts.settings), facts.text_name));
  return fmt::format("{0}<title>{1}</title>\n<h1>{1}</h1>\n{2}{3}{4}{5}</html>\n", kHead, title,
                     summary(facts, history, state), charts(facts, history), samples(history),
                     tables(facts));
}

}  // namespace lm
