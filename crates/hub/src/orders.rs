//! What each unit is told at its next contact, and what it answered.

use crate::error::{Result, bad};
use crate::hub::Hub;
use crate::ids::UnitId;
use crate::units::Unit;
use protocol::{Answer, Order, OrderId, Request};
use rusqlite::{Params, params};

pub(crate) struct OrderState {
    pub order: Order,
    pub answered: bool,
    pub refusal: Option<String>,
}

/// The settings that were last sent and not refused.
pub(crate) fn settings_in_force(orders: &[OrderState]) -> Option<&str> {
    let mut standing = orders.iter().rev().filter(|state| state.refusal.is_none());
    standing.find_map(|state| match &state.order.request {
        Request::Settings(text) => Some(text.as_str()),
        _ => None,
    })
}

impl Hub {
    pub fn order(&self, unit: UnitId, request: &Request) -> Result<()> {
        let sql = "INSERT INTO orders (id, unit_id, request) VALUES (?, ?, ?)";
        self.execute(sql, params![OrderId::random().as_str(), unit, serde_json::to_string(request)?])?;
        Ok(())
    }

    /// Checks the settings by the unit's own rules, and orders them.
    pub(crate) fn send_settings(&self, unit: &Unit, text: &str) -> Result<()> {
        unit::config::check_remote(text).map_err(|error| bad(format!("these settings were not sent: {error}")))?;
        let table = unit::config::parse_table(text).map_err(bad)?;
        self.transaction(|| {
            self.require_unmoved(unit)?;
            if let Some(block) = table.get("block") {
                // What is said of the new block counts, even where the old one had the same.
                let mut inherited = self.inherited_settings(unit.id)?;
                inherited.retain(|key, _| block.get(key).is_none());
                self.set_inherited_settings(unit.id, &inherited)?;
            }
            self.order(unit.id, &Request::Settings(text.to_owned()))
        })
    }

    fn orders_where(&self, condition: &str, parameters: impl Params) -> Result<Vec<OrderState>> {
        let sql = format!("SELECT id, request, answered, refusal FROM orders WHERE {condition} ORDER BY rowid");
        let mut orders = Vec::new();
        for row in self.rows(&sql, parameters, |row| <(String, String, bool, Option<String>)>::try_from(row))? {
            let (id, request, answered, refusal) = row;
            orders.push(OrderState {
                order: Order { id: id.into(), request: serde_json::from_str(&request)? },
                answered,
                refusal,
            });
        }
        Ok(orders)
    }

    /// For the unit itself, oldest first.
    pub(crate) fn waiting_orders(&self, unit: UnitId) -> Result<Vec<Order>> {
        let waiting = self.orders_where("unit_id = ? AND answered = 0", [unit])?;
        Ok(waiting.into_iter().map(|state| state.order).collect())
    }

    /// Those given during this stay, oldest first.
    pub(crate) fn orders(&self, unit: &Unit) -> Result<Vec<OrderState>> {
        self.orders_where("unit_id = ? AND coalesce(past_stay_id, unit_id) = ?", [unit.device, unit.id])
    }

    pub(crate) fn record_answer(&self, unit: UnitId, answer: &Answer) -> Result<()> {
        let sql = "UPDATE orders SET answered = 1, refusal = substr(?, 1, 2000) WHERE id = ? AND unit_id = ?";
        self.execute(sql, params![answer.refusal, answer.order.as_str(), unit])?;
        Ok(())
    }
}
