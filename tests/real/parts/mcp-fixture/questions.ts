// The tools and the prompt that ask the client something, and return its answers as JSON.
//
// Each returns `input_required`. In the legacy era, the SDK sends the questions as requests of the server's, all of one
// round at once, and calls the handler again with the answers.

import { randomBytes } from "node:crypto";
import {
  type CallToolResult,
  CLIENT_CAPABILITIES_META_KEY,
  type ClientCapabilities,
  createRequestStateCodec,
  type ElicitRequestFormParams,
  fromJsonSchema,
  type InputRequest,
  type InputRequests,
  type InputRequiredResult,
  inputRequired,
  inputResponse,
  type McpServer,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { promptOf, text, textResult } from "./content.ts";

type Fields = ElicitRequestFormParams["requestedSchema"]["properties"];
type Answers = Record<string, unknown>;
type Outcome = CallToolResult | InputRequiredResult;

/** How far a call with several rounds has come. */
interface Progress {
  round: number;
  answers: Answers;
}

export const requestStates = createRequestStateCodec<Progress>({ key: randomBytes(32) });

const NAME = form("Who are you?", { name: { type: "string" } });
const COLOR = form("Pick a colour.", { color: { type: "string" } });
const CONFIRMATION = form("Go on?", { ok: { type: "boolean" } });
const GREETING = sampling("Say hello.");
const ROOTS = inputRequired.listRoots();

// The suite checks the names, types and defaults of these fields.
const DEFAULTS = form("Change what is wrong.", {
  name: { type: "string", default: "John Doe" },
  age: { type: "integer", default: 30 },
  score: { type: "number", default: 95.5 },
  status: { type: "string", enum: ["active", "inactive"], default: "active" },
  verified: { type: "boolean", default: true },
});

// The suite checks the names and shapes of these fields, and answers with these values.
const TITLED_VALUES = [
  { const: "value1", title: "One" },
  { const: "value2", title: "Two" },
];
const CHOICES = form("Choose.", {
  untitledSingle: { type: "string", enum: ["option1", "option2"] },
  titledSingle: { type: "string", oneOf: TITLED_VALUES },
  legacyEnum: { type: "string", enum: ["opt1", "opt2"], enumNames: ["One", "Two"] },
  untitledMulti: { type: "array", items: { type: "string", enum: ["option1", "option2"] } },
  titledMulti: { type: "array", items: { anyOf: TITLED_VALUES } },
});

/** The questions of each tool that asks once, and gives no `requestState`. */
const WITHOUT_STATE: Record<string, InputRequests> = {
  test_elicitation_sep1034_defaults: { profile: DEFAULTS },
  test_elicitation_sep1330_enums: { choices: CHOICES },
  test_streaming_elicitation: { user_name: NAME },
  test_missing_capability: { greeting: GREETING },
  test_input_required_result_elicitation: { user_name: NAME },
  test_input_required_result_sampling: { greeting: GREETING },
  test_input_required_result_list_roots: { roots: ROOTS },
};

/** The rounds of each tool that keeps its progress in a signed `requestState`. */
const WITH_STATE: Record<string, InputRequests[]> = {
  test_input_required_result_request_state: [{ confirmation: CONFIRMATION }],
  test_input_required_result_tampered_state: [{ confirmation: CONFIRMATION }],
  test_input_required_result_multiple_inputs: [{ user_name: NAME, greeting: GREETING, roots: ROOTS }],
  test_input_required_result_multi_round: [{ user_name: NAME }, { color: COLOR }],
};

const MESSAGE = fromJsonSchema<{ message: string }>({
  type: "object",
  properties: { message: { type: "string" } },
  required: ["message"],
});
const PROMPT = fromJsonSchema<{ prompt: string }>({
  type: "object",
  properties: { prompt: { type: "string" } },
  required: ["prompt"],
});

export function addQuestions(server: McpServer): void {
  for (const [name, questions] of Object.entries(WITHOUT_STATE)) {
    server.registerTool(name, { description: "Asks the client once." }, (context) => ask(context, questions));
  }
  for (const [name, rounds] of Object.entries(WITH_STATE)) {
    server.registerTool(name, { description: "Asks the client, and keeps a state." }, (context) =>
      askInRounds(context, rounds),
    );
  }

  server.registerTool(
    "test_elicitation",
    { description: "Asks the user for an account.", inputSchema: MESSAGE },
    ({ message }, context) =>
      ask(context, { account: form(message, { username: { type: "string" }, email: { type: "string" } }) }),
  );

  server.registerTool(
    "test_sampling",
    { description: "Asks the client's model.", inputSchema: PROMPT },
    ({ prompt }, context) => ask(context, { reply: sampling(prompt) }),
  );

  server.registerTool(
    "test_input_required_result_capabilities",
    { description: "Asks the user and the model, as far as the client has declared them." },
    (context) => {
      const declared = clientCapabilities(server, context);
      const questions: InputRequests = {};
      if (declared.elicitation) {
        questions.user_name = NAME;
      }
      if (declared.sampling) {
        questions.greeting = GREETING;
      }
      return ask(context, questions);
    },
  );

  server.registerPrompt("test_input_required_result_prompt", { description: "Asks the user first." }, (context) => {
    const questions = { topic: form("What is it about?", { context: { type: "string" } }) };
    const answers = answersTo(context, questions);
    return answers ? promptOf(text(JSON.stringify(answers))) : inputRequired({ inputRequests: questions });
  });
}

function ask(context: ServerContext, questions: InputRequests): Outcome {
  const answers = answersTo(context, questions);
  return answers ? textResult(JSON.stringify(answers)) : inputRequired({ inputRequests: questions });
}

async function askInRounds(context: ServerContext, rounds: InputRequests[]): Promise<Outcome> {
  const earlier = context.mcpReq.requestState<Progress>();
  let progress = earlier ?? { round: 0, answers: {} };
  // Answers count only when they come with the state of their round.
  const answers = earlier && answersTo(context, rounds[earlier.round]);
  if (answers) {
    progress = { round: progress.round + 1, answers: { ...progress.answers, ...answers } };
  }
  if (progress.round === rounds.length) {
    return { content: [text(JSON.stringify(progress.answers)), text("state-ok")] };
  }
  return inputRequired({ inputRequests: rounds[progress.round], requestState: await requestStates.mint(progress) });
}

/** The answers, if every question has one. To decline is an answer too. */
function answersTo({ mcpReq }: ServerContext, questions: InputRequests): Answers | undefined {
  const answers: Answers = {};
  for (const key of Object.keys(questions)) {
    if (inputResponse(mcpReq.inputResponses, key).kind === "missing") {
      return undefined;
    }
    answers[key] = mcpReq.inputResponses?.[key];
  }
  return answers;
}

/** A modern client declares its capabilities in each request, and a legacy one in `initialize`. */
function clientCapabilities(server: McpServer, { mcpReq }: ServerContext): ClientCapabilities {
  const envelope: Record<string, ClientCapabilities | undefined> = mcpReq.envelope ?? {};
  return envelope[CLIENT_CAPABILITIES_META_KEY] ?? server.server.getClientCapabilities() ?? {};
}

function form(message: string, properties: Fields): InputRequest {
  return inputRequired.elicit({ message, requestedSchema: { type: "object", properties } });
}

function sampling(prompt: string): InputRequest {
  return inputRequired.createMessage({
    messages: [{ role: "user", content: { type: "text", text: prompt } }],
    maxTokens: 100,
  });
}
