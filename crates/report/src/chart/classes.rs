//! A bar for each size class.

use super::{Drawing, MUTED, WIDTH, shortened};
use maud::html;

const ROW: f32 = 26.0;
const BARS_LEFT: f32 = 108.0;
const LONGEST_NAME: usize = 13;
/// Room after the longest bar, for a share, and for a share with its range.
const SHARE_WIDTH: f32 = 44.0;
const RANGE_WIDTH: f32 = 116.0;

pub(crate) struct Bar<'a> {
    pub name: &'a str,
    pub share: f32,
    pub range: Option<[f32; 2]>,
}

impl Bar<'_> {
    fn reach(&self) -> f32 {
        self.range.map_or(self.share, |[_, high]| high)
    }
}

pub(crate) fn bars(bars: &[Bar]) -> Option<Drawing> {
    let longest = bars.iter().map(Bar::reach).reduce(f32::max)?;
    let label_width = if bars.iter().any(|bar| bar.range.is_some()) { RANGE_WIDTH } else { SHARE_WIDTH };
    let x = |share: f32| BARS_LEFT + (WIDTH - BARS_LEFT - label_width) * share / longest;
    let percent = |share: f32| format!("{:.0}", 100.0 * share);
    let content = html! {
        @for (index, bar) in bars.iter().enumerate() {
            @let y = ROW * (index as f32 + 0.5);
            text x=(BARS_LEFT - 8.0) y=(y + 4.0) text-anchor="end" { (shortened(bar.name, LONGEST_NAME)) }
            rect x=(BARS_LEFT) y=(y - 0.35 * ROW) width=(x(bar.share) - BARS_LEFT) height=(0.7 * ROW) rx="2"
                fill="#6fb286" {}
            @if let Some([low, high]) = bar.range {
                path d=(format!("M{0:.1} {y}H{1:.1}M{0:.1} {2}v8M{1:.1} {2}v8", x(low), x(high), y - 4.0))
                    stroke=(MUTED) fill="none" {}
            }
            text x=(x(bar.reach()) + 6.0) y=(y + 4.0) {
                (percent(bar.share)) "%"
                @if let Some([low, high]) = bar.range { " (" (percent(low)) " to " (percent(high)) ")" }
            }
        }
    };
    Some(Drawing::new("Share of fruit in each size class", WIDTH, ROW * bars.len() as f32, content))
}
