//! Blocks in the order to walk them.

use crate::document::UNKNOWN;
use crate::{BlockSummary, sections};
use growth::farm::Call;
use maud::{Markup, html};

const MOST_TROUBLES: usize = 30;

/// `shown` is a run of the ranked blocks. Trouble with the units of `all` comes apart, after the crop that cannot wait.
pub fn where_to_go(shown: &[BlockSummary], all: &[BlockSummary], names_farms: bool) -> Markup {
    let (pressing, others) = shown.split_at(shown.partition_point(|block| block.call == Call::Go));
    html! {
        (by_call(pressing, names_farms))
        (unit_trouble(all, names_farms))
        (by_call(others, names_farms))
    }
}

fn heading(call: Call) -> &'static str {
    match call {
        Call::Go => "Go today",
        Call::Watch => "Keep an eye on",
        Call::Fine => "No sign of trouble",
        Call::Unknown => "No figures",
    }
}

fn by_call(blocks: &[BlockSummary], names_farms: bool) -> Markup {
    html! {
        @for alike in blocks.chunk_by(|a, b| a.call == b.call) {
            h2.group { (heading(alike[0].call)) }
            div.columns { @for block in alike { (card(block, names_farms)) } }
        }
    }
}

fn card(block: &BlockSummary, names_farm: bool) -> Markup {
    let facts = &block.facts;
    let farm = if names_farm { facts.farm.as_str() } else { "" };
    let simulated = if block.simulated { "simulated" } else { "" };
    let about: Vec<&str> = [farm, &facts.variety, simulated].into_iter().filter(|part| !part.is_empty()).collect();
    html! {
        a.card.block.go[block.call == Call::Go].watch[block.call == Call::Watch] href=(block.link()) {
            div.top {
                div {
                    h3 { (facts.name) }
                    p.muted { (about.join(" · ")) }
                    span.status.(block.tone().class()) { (block.headline()) }
                }
                @if let Some(curve) = block.thumbnail() { (curve.markup) }
            }
            @if block.diameter.is_some() { (figures(block)) }
            @for warning in block.crop_warnings() { p.trouble { (warning) } }
        }
    }
}

fn figures(block: &BlockSummary) -> Markup {
    let ruler = block.ruler();
    let known = |text: Option<String>| text.unwrap_or(UNKNOWN.into());
    html! {
        dl {
            div { dt { "Size" } dd { (known(block.diameter.map(|size| ruler.length(size.0)))) } }
            div { dt { "A day" } dd { (known(block.growth_per_day.map(|it| sections::finer(ruler).number(it.0)))) } }
            div {
                dt { "At harvest" }
                dd {
                    (known(block.forecast.map(|forecast| ruler.number(forecast.diameter_mm))))
                    @if let Some(forecast) = block.forecast { " " small { (sections::range(forecast, ruler)) } }
                }
            }
            div { dt { "Target" } dd { (known(block.target_mm.map(|target| ruler.number(target.0)))) } }
        }
    }
}

fn unit_trouble(blocks: &[BlockSummary], names_farms: bool) -> Markup {
    let troubles = blocks.iter().flat_map(|block| block.unit_warnings().map(move |warning| (block, warning)));
    let mut troubles: Vec<_> = troubles.collect();
    troubles.sort_by_key(|(_, one)| one.warning.kind);
    html! {
        @if !troubles.is_empty() {
            h2.group { "Units that need attention" }
            ul.card.units {
                @for (block, one) in troubles.iter().take(MOST_TROUBLES) {
                    li {
                        a href={"/units/" (one.unit_id)} { (one.unit) }
                        span.muted { " in " (block.facts.name) @if names_farms { ", " (block.facts.farm) } }
                        br; (one.warning.message)
                    }
                }
                @if troubles.len() > MOST_TROUBLES {
                    li { "And " (troubles.len() - MOST_TROUBLES) " more warnings, which each farm's download lists." }
                }
            }
        }
    }
}
