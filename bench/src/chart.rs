//! An SVG dot plot of times: panels in two columns, all on one logarithmic scale.

use crate::report;

/// The page shows through, so each colour has a contrast of at least 4 with white and with black.
const INK: &str = "#767d86";
const ACCENT: &str = "#2b7de9";

const COLUMNS: usize = 2;
const PANEL_WIDTH: f64 = 420.0;
const NAMES_WIDTH: f64 = 120.0;
const AXIS_WIDTH: f64 = 240.0;
const LINE: f64 = 18.0;

/// The scale runs from 100 ns to 10 s, or further if a time needs it.
const USUAL_DECADES: (f64, f64) = (2.0, 10.0);
const TICKS: [(f64, &str); 3] = [(1e3, "1 µs"), (1e6, "1 ms"), (1e9, "1 s")];

pub struct Panel {
    pub title: String,
    /// A name, and nanoseconds or why there are none. The first row is highlighted.
    pub rows: Vec<(&'static str, Result<f64, &'static str>)>,
}

struct Scale {
    first_decade: f64,
    last_decade: f64,
}

impl Scale {
    fn holding(panels: &[Panel]) -> Self {
        let rows = panels.iter().flat_map(|panel| &panel.rows);
        let decades = rows.filter_map(|(_, time)| time.ok()).map(f64::log10);
        Self {
            first_decade: decades.clone().fold(USUAL_DECADES.0, f64::min),
            last_decade: decades.fold(USUAL_DECADES.1, f64::max),
        }
    }

    fn x(&self, nanos: f64) -> f64 {
        let share = (nanos.log10() - self.first_decade) / (self.last_decade - self.first_decade);
        NAMES_WIDTH + share * AXIS_WIDTH
    }
}

pub fn svg(caption: &str, panels: &[Panel]) -> String {
    let scale = Scale::holding(panels);
    let (mut body, mut top) = (String::new(), 0.0);
    for side_by_side in panels.chunks(COLUMNS) {
        for (column, panel) in side_by_side.iter().enumerate() {
            let (left, drawn) = (column as f64 * PANEL_WIDTH, draw(panel, &scale));
            body += &format!("<g transform='translate({left} {top})'>\n{drawn}</g>\n");
        }
        top += (side_by_side[0].rows.len() + 3) as f64 * LINE;
    }
    body += &text(0.0, top + LINE / 2.0, "", caption);
    let (width, height) = (COLUMNS as f64 * PANEL_WIDTH, top + LINE);
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{height}' \
         viewBox='0 0 {width} {height}' font-family='sans-serif' font-size='13' fill='{INK}'>\n\
         <title>{caption}</title>\n{body}</svg>\n"
    )
}

fn draw(panel: &Panel, scale: &Scale) -> String {
    let mut drawn = text(0.0, LINE, " font-weight='bold'", &panel.title);
    let mut y = LINE;
    for (place, &(name, time)) in panel.rows.iter().enumerate() {
        y += LINE;
        let colour = if place == 0 { ACCENT } else { INK };
        let style = format!(" fill='{colour}'");
        drawn += &text(0.0, y, &style, name);
        drawn += &match time {
            Ok(nanos) => {
                let (x, middle) = (scale.x(nanos), y - 4.5);
                faint_line(&format!("M{NAMES_WIDTH} {middle}H{x:.1}"))
                    + &format!("<circle cx='{x:.1}' cy='{middle}' r='4'{style}/>\n")
                    + &text(x + 8.0, y, &style, &report::duration(nanos))
            }
            Err(why) => text(NAMES_WIDTH, y, " font-style='italic'", why),
        };
    }
    let axis = y + 7.0;
    drawn += &faint_line(&format!("M{NAMES_WIDTH} {axis}h{AXIS_WIDTH}"));
    for (nanos, label) in TICKS {
        let x = scale.x(nanos);
        drawn += &faint_line(&format!("M{x:.1} {axis}v4"));
        drawn += &text(
            x,
            axis + 15.0,
            " text-anchor='middle' font-size='11'",
            label,
        );
    }
    drawn
}

fn faint_line(path: &str) -> String {
    format!("<path d='{path}' stroke='{INK}' stroke-opacity='.5'/>\n")
}

fn text(x: f64, y: f64, attributes: &str, words: &str) -> String {
    format!("<text x='{x:.1}' y='{y}'{attributes}>{words}</text>\n")
}
