//! Walks generated APIs of every style and size. Each item shows exactly once, or the last note admits that there may
//! be more.

use std::sync::Arc;

use super::*;

/// How an API says where a page starts.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Method {
    Offset,
    Page { first: usize, is_first_in_spec: bool },
    CursorInBody,
    CursorInHeader,
    LastId,
    LinkInBody,
    LinkInHeader,
}

/// Where a request has the parameters of paging.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Place {
    Query,
    Header,
    Body,
    ObjectInBody,
}

/// Where a reply has its items.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Holder {
    Bare,
    UsualKey,
    KeyOfPath,
    KeyOfSchema,
    UnknownKey,
    Map,
}

#[derive(Debug)]
struct Api {
    method: Method,
    place: Place,
    holder: Holder,
    /// The server gives at most this many items, whatever is asked.
    cap: usize,
    limit: Option<usize>,
    items: Vec<Value>,
    states_total: bool,
    repeats_position: bool,
    has_side_list: bool,
}

impl Api {
    fn generate(rng: &mut Rng) -> Self {
        use Method::*;
        let page = Page { first: rng.usize(..2), is_first_in_spec: rng.bool() };
        let methods = [Offset, Offset, page, page, CursorInBody, CursorInHeader, LastId, LinkInBody, LinkInHeader];
        let method = rng.choice(methods).unwrap();
        let mut holders = vec![Holder::UsualKey, Holder::KeyOfPath, Holder::KeyOfSchema, Holder::UnknownKey];
        if method != LastId {
            holders.push(Holder::Map);
        }
        if !matches!(method, CursorInBody | LastId | LinkInBody) {
            holders.push(Holder::Bare);
        }
        let holder = rng.choice(holders).unwrap();
        let is_linked = matches!(method, LinkInBody | LinkInHeader);
        let places = [Place::Query, Place::Header, Place::Body, Place::ObjectInBody];
        let cap = rng.usize(1..12);
        let total = [0, 1, cap, 3 * cap, rng.usize(..40), rng.usize(..40)][rng.usize(..6)];
        let longest = [10, 150, 400][rng.usize(..3)];
        let item = |id| json!({"id": format!("i{id}"), "note": "n", "text": "x".repeat(rng.usize(..longest))});
        Self {
            items: (0..total).map(item).collect(),
            method,
            place: if is_linked { Place::Query } else { rng.choice(places).unwrap() },
            holder,
            cap,
            limit: if rng.bool() { Some(rng.usize(1..20)) } else { None },
            states_total: holder != Holder::Bare && rng.bool(),
            repeats_position: holder != Holder::Bare && rng.bool(),
            has_side_list: holder != Holder::Bare && rng.bool(),
        }
    }

    /// Returns whether the spec and the replies say enough for every item to be reached.
    fn can_be_known(&self) -> bool {
        let is_list_known = self.holder != Holder::UnknownKey || !self.has_side_list;
        match self.method {
            Method::Offset | Method::Page { .. } | Method::LastId => is_list_known,
            _ => true,
        }
    }

    fn key(&self) -> &'static str {
        match self.holder {
            Holder::Bare => "",
            Holder::UsualKey | Holder::Map => "data",
            Holder::KeyOfPath => "tickets",
            Holder::KeyOfSchema | Holder::UnknownKey => "found",
        }
    }

    fn position(&self) -> (&'static str, Value) {
        match self.method {
            Method::Page { first, is_first_in_spec: true } => ("page", json!({"type": "integer", "default": first})),
            Method::Page { .. } => ("page", json!({"type": "integer", "minimum": 0})),
            Method::CursorInBody | Method::CursorInHeader => ("cursor", json!({"type": "string"})),
            Method::LastId => ("starting_after", json!({"type": "string"})),
            Method::Offset | Method::LinkInBody | Method::LinkInHeader => ("offset", json!({"type": "integer"})),
        }
    }

    fn operation(&self, name: &str) -> Value {
        let (position, schema) = self.position();
        let properties = json!({position: schema, "limit": {"type": "integer"}});
        let object = |properties: Value| json!({"type": "object", "properties": properties});
        let content = |schema: Value| json!({"application/json": {"schema": schema}});
        let parameters = |place: &str| -> Value {
            let declared = properties.as_object().unwrap().iter();
            declared.map(|(name, schema)| json!({"name": name, "in": place, "schema": schema})).collect()
        };
        let mut operation = json!({"operationId": name, "responses": {"200": {"description": "Done"}}});
        match self.place {
            Place::Query => operation["parameters"] = parameters("query"),
            Place::Header => operation["parameters"] = parameters("header"),
            Place::Body => operation["requestBody"] = json!({"content": content(object(properties))}),
            Place::ObjectInBody => {
                operation["requestBody"] = json!({"content": content(object(json!({"paging": object(properties)})))});
            }
        }
        let response = &mut operation["responses"]["200"];
        if self.holder == Holder::KeyOfSchema {
            response["content"] = content(object(json!({"found": {"type": "array"}})));
        }
        if self.method == Method::CursorInHeader {
            response["headers"] = json!({"X-Shop-Continuation": {"schema": {"type": "string"}}});
        }
        operation
    }

    fn first_arguments(&self) -> Value {
        let given: Value = self.limit.map(|limit| ("limit", limit)).into_iter().collect();
        match self.place {
            Place::Query | Place::Header => given,
            Place::Body => json!({"body": given}),
            Place::ObjectInBody if self.limit.is_none() => json!({"body": {}}),
            Place::ObjectInBody => json!({"body": {"paging": given}}),
        }
    }

    /// Returns the number in a parameter of the request, which may be a cursor or an id.
    fn number_in(&self, request: &Received, name: &str) -> Option<usize> {
        let text = match self.place {
            Place::Query => query_of(request).get(name)?.clone(),
            Place::Header => request.header(name)?.into(),
            Place::Body => request.json().get(name)?.to_string(),
            Place::ObjectInBody => request.json()["paging"].get(name)?.to_string(),
        };
        Some(text.trim_matches(['"', 'c', 'i']).parse().unwrap())
    }

    fn answer(&self, request: &Received) -> Reply {
        let limit = self.number_in(request, "limit");
        let size = limit.unwrap_or(self.cap).min(self.cap);
        let position = self.number_in(request, self.position().0);
        let start = match self.method {
            Method::Page { first, .. } => position.unwrap_or(first).saturating_sub(first) * size,
            Method::LastId => position.map_or(0, |id| id + 1),
            Method::LinkInBody | Method::LinkInHeader => self.number_in(request, "token").or(position).unwrap_or(0),
            _ => position.unwrap_or(0),
        };
        let end = self.items.len().min(start + size);
        let mut body = self.body(&self.items[start.min(end)..end]);
        if self.repeats_position {
            body["limit"] = limit.unwrap_or(size).into();
            if let Method::Page { first, .. } = self.method {
                body["number"] = (start / size + first).into();
            }
        }
        if self.method == Method::LastId {
            body["has_more"] = (end < self.items.len()).into();
        }
        let link = format!("{}?limit={size}&token={end}", request.path());
        match self.method {
            _ if end == self.items.len() => {}
            Method::CursorInBody => body["meta"] = json!({"next_cursor": format!("c{end}")}),
            Method::CursorInHeader => return Reply::json(body).header("x-shop-continuation", &format!("c{end}")),
            Method::LinkInBody => body["links"] = json!([{"rel": "next", "href": link}]),
            Method::LinkInHeader => return Reply::json(body).header("link", &format!("<{link}>; rel=\"next\"")),
            Method::Offset | Method::Page { .. } | Method::LastId => {}
        }
        Reply::json(body)
    }

    fn body(&self, items: &[Value]) -> Value {
        let list: Value = match self.holder {
            Holder::Bare => return items.into(),
            Holder::Map => items.iter().map(|item| (item["id"].as_str().unwrap(), item.clone())).collect(),
            _ => items.into(),
        };
        let mut body = json!({"summary": {"total": 2}});
        if self.has_side_list {
            body["users"] = (0..15).map(|number| json!({"name": format!("user number {number}")})).collect();
        }
        body[self.key()] = list;
        if self.states_total {
            body["total"] = self.items.len().into();
        }
        body
    }

    /// Follows the notes to their end. An agent may take the advice to name `fields` at any point.
    fn walk(&self, client: &Client, name: &str, rng: &mut Rng) -> Vec<ToolResult> {
        let ids = format!("{}{}.id", self.key(), if self.holder == Holder::Map { ".*" } else { "" });
        let mut results = Vec::new();
        let mut next = Some(self.first_arguments());
        while let Some(mut arguments) = next {
            assert!(results.len() < 300, "the calls go on for ever: {self:?}");
            arguments["fields"] = if rng.u8(..4) == 0 { json!([ids]) } else { json!([]) };
            let result = client.call(name, arguments);
            assert!(!result.is_error(), "{result:?} from {self:?}");
            next = next_call(&result);
            results.push(result);
        }
        results
    }
}

#[test]
fn each_item_of_any_api_shows_once_or_the_note_admits_that_there_may_be_more() {
    let apis: Arc<[Api]> = (0..300).map(|seed| Api::generate(&mut Rng::with_seed(seed))).collect();
    let mut paths = json!({});
    let mut settings = String::from("results = { max_chars = 600, remove = ['**.note'] }\n");
    for (seed, api) in apis.iter().enumerate() {
        let name = format!("list{seed}");
        let verb = if matches!(api.place, Place::Query | Place::Header) { "get" } else { "post" };
        paths[format!("/{seed}/tickets")] = json!({verb: api.operation(&name)});
        settings += &format!("tools.{name}.risk = 'read'\n");
    }
    let spec = json!({"openapi": "3.0.3", "info": {"title": "Test", "version": "1"}, "paths": paths});
    let served = apis.clone();
    let upstream = Upstream::answering(move |request| {
        let seed: usize = request.path().split('/').nth(1).unwrap().parse().unwrap();
        served[seed].answer(request)
    });
    let gateway = Site::new().pair("pages", &spec.to_string(), &upstream, &settings).serve();
    let client = gateway.client("/mcp/pages");

    for (seed, api) in apis.iter().enumerate() {
        let results = api.walk(&client, &format!("list{seed}"), &mut Rng::with_seed(seed as u64));
        let ids = ids_in(&results);
        let last = results.last().unwrap();
        assert_eq!(ids, Vec::from_iter(0..ids.len()), "seed {seed}: {api:?}");
        if ids.len() < api.items.len() {
            assert!(!api.can_be_known(), "seed {seed} ended with {last:?}: {api:?}");
            assert!(last.0.to_string().contains("may be more"), "seed {seed} ended with {last:?}: {api:?}");
        }
    }
}
