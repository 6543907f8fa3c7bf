//! An SVG of ratios: a dot for each median, a line for its range, and a tick for its target.

use std::error::Error;
use std::path::Path;

use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::{Ratio, Table, figure};

const ROW_HEIGHT: u32 = 22;
const MET: RGBColor = RGBColor(0x1a, 0x7f, 0x37);
const MISSED: RGBColor = RGBColor(0xcf, 0x22, 0x2e);
const GREY: RGBColor = RGBColor(0x57, 0x60, 0x6a);

/// The rows that have a target, each with its table's title.
#[derive(Default)]
pub struct Chart(Vec<(String, Ratio)>);

impl Extend<Table> for Chart {
    fn extend<T: IntoIterator<Item = Table>>(&mut self, tables: T) {
        for Table { title, ratios, .. } in tables {
            let judged = ratios.into_iter().filter(|ratio| ratio.target.is_some());
            self.0.extend(judged.map(|ratio| (title.clone(), ratio)));
        }
    }
}

impl Chart {
    pub fn draw(&self, path: &Path) -> Result<(), Box<dyn Error>> {
        let rows = self.0.len();
        let page = SVGBackend::new(path, (900, 70 + ROW_HEIGHT * rows as u32)).into_drawing_area();
        page.fill(&WHITE)?;
        let most = self.0.iter().map(|(_, ratio)| ratio.spread.high).fold(2.0, f64::max);
        let ticks = vec![0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0, 128.0];
        let ratios = (0.2..1.6 * most).log_scale().with_key_points(ticks);
        let mut chart = ChartBuilder::on(&page)
            .margin(10)
            .margin_left(450)
            .x_label_area_size(44)
            .build_cartesian_2d(ratios, rows as f64 - 0.5..-0.5)?;
        chart
            .configure_mesh()
            .disable_y_mesh()
            .disable_y_axis()
            .x_label_formatter(&|ratio| format!("{ratio}x"))
            .x_desc("times as good as the peer; | is the target, and red falls short")
            .label_style(("sans-serif", 15))
            .draw()?;
        let area = chart.plotting_area();
        area.draw(&PathElement::new([(1.0, -0.5), (1.0, rows as f64 - 0.5)], GREY))?;

        let font = |side| TextStyle::from(("sans-serif", 15)).pos(Pos::new(side, VPos::Center));
        for (row, (title, ratio)) in self.0.iter().enumerate() {
            let (y, spread, colour) =
                (row as f64, ratio.spread, if ratio.is_met() { MET } else { MISSED });
            let label = format!("{title}: {}, beside {}", ratio.work, ratio.peer).replace('`', "");
            let (left, top) = chart.backend_coord(&(0.2, y));
            page.draw_text(&label, &font(HPos::Right), (left - 6, top))?;
            let target = ratio.target.unwrap_or(1.0);
            area.draw(&PathElement::new([(target, y - 0.35), (target, y + 0.35)], BLACK))?;
            area.draw(&PathElement::new([(spread.low, y), (spread.high, y)], colour))?;
            area.draw(&Circle::new((spread.median, y), 4, colour.filled()))?;
            let (right, _) = chart.backend_coord(&(spread.high.max(target), y));
            page.draw_text(&figure(spread.median), &font(HPos::Left), (right + 8, top))?;
        }
        Ok(page.present()?)
    }
}
