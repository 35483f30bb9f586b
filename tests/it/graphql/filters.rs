//! A field that is never shown cannot be worked out by filtering or sorting either.

use super::*;

const STAFF: &str = "
    type Query {
        people(where: Where, orderBy: [PeopleOrderBy!], minSalary: Int, name: String, method: Method): PeoplePage
        teams(where: TeamWhere, lead_salary_gt: Int): [Team]
        jobs(where: JobWhere): [Job]
    }
    type Mutation { addPerson(input: PersonInput): Person }
    type PeoplePage { edges: [PersonEdge] }
    type PersonEdge { node: Person }
    type Person { id: ID, name: String, salary: Int, salaryBand: String, password: String, order: Job, site: ID }
    type Team { id: ID, lead: Person }
    type Job { id: ID, salary: Int }
    input Where { or: [Where], name: String, salary: Range, salaryBand_in: [String], password_startsWith: String, site: ID }
    input TeamWhere { lead: LeadWhere }
    input LeadWhere { salary_gt: Int }
    input JobWhere { salary: Range }
    input Range { gt: Int }
    input PersonInput { salary: Int }
    enum PeopleOrderBy { NAME_ASC, SALARY_DESC, SALARY_BAND_DESC }
    enum Method { PASSWORD, CARD }";

fn staff(settings: &str) -> Shop {
    Shop::with_files(settings, &[("shop.graphql", STAFF)])
}

#[track_caller]
fn variables_sent(shop: &Shop, tool: &str, arguments: &Value) -> Value {
    let before = shop.upstream.requests().len();
    let result = shop.client.call(tool, arguments.clone());
    assert_eq!(shop.upstream.requests().len(), before + 1, "{}", result.0);
    shop.upstream.last_request().json()["variables"].clone()
}

#[test]
fn a_hidden_field_takes_its_filters_and_sort_orders_with_it() {
    let hiding = staff("exclude = ['Person.salary']");
    let showing = staff("graphql.allow = ['Person.password']");
    for (tool, arguments) in [
        ("query_people", json!({"where": {"salary": {"gt": 1}}})),
        ("query_people", json!({"where": {"or": [{"password_startsWith": "a"}]}})),
        ("query_people", json!({"orderBy": ["SALARY_DESC"]})),
        ("query_people", json!({"minSalary": 1})),
        ("query_teams", json!({"where": {"lead": {"salary_gt": 1}}})),
        ("query_teams", json!({"lead_salary_gt": 1})),
    ] {
        hiding.refused(tool, arguments.clone());
        assert_eq!(variables_sent(&showing, tool, &arguments), arguments);
    }
}

#[test]
fn the_inputs_of_other_fields_and_of_mutations_stay() {
    let shop = staff("exclude = ['Person.salary']\ntools.mutation_add_person.enabled = true");
    for (tool, arguments) in [
        ("query_people", json!({"where": {"name": "Ann", "salaryBand_in": ["B"]}, "name": "Ann"})),
        ("query_people", json!({"orderBy": ["NAME_ASC", "SALARY_BAND_DESC"], "method": "PASSWORD"})),
        ("query_jobs", json!({"where": {"salary": {"gt": 1}}})),
        ("mutation_add_person", json!({"input": {"salary": 1}})),
    ] {
        assert_eq!(variables_sent(&shop, tool, &arguments), arguments);
    }
}

#[test]
fn a_filter_of_a_hidden_field_can_be_bound_or_allowed() {
    let shop = staff("exclude = ['Person.s*']\nbind.site = 'north'\ngraphql.allow = ['Where.salary']");
    let sent = variables_sent(&shop, "query_people", &json!({"where": {"salary": {"gt": 1}}}));
    assert_eq!(sent, json!({"where": {"salary": {"gt": 1}, "site": "north"}}));
}
