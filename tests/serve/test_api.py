"""`systole-lm serve`, as OpenAI's own client and a plain socket see it."""

import http.client
import json
import os
import re
import signal
import socket
import subprocess
import tempfile
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import openai
from tokenizers import Tokenizer

DATA = Path(__file__).resolve().parents[1] / "data"
PROGRAM = Path(os.environ["SYSTOLE_PREFIX"]) / "bin/systole-lm"
TINY = DATA / "tiny-llama"
EXPECTED = json.loads((DATA / "tiny-llama.json").read_text())
CHAT = EXPECTED["chats"][0]
TOKENIZER = Tokenizer.from_file(str(TINY / "tokenizer.json"))
# It never ends a text by itself.
LSTM = DATA / "checkpoint-4"
ENVIRONMENT = {k: v for k, v in os.environ.items() if k != "SYSTOLE_API_KEY"}


class Server:
    def __init__(self, clean_up, *flags, key=None):
        self.log = tempfile.NamedTemporaryFile("r")
        with open(self.log.name, "w") as log:
            self.process = subprocess.Popen(
                [PROGRAM, "serve", "--port", "0", *flags],
                stdout=log,
                stderr=log,
                env=ENVIRONMENT | ({"SYSTOLE_API_KEY": key} if key else {}),
            )
        for step in (self.log.close, self.process.wait, self.process.kill):
            clean_up(step)
        self.name, port = self.wait_for(r'Serving "(.*)" at http://127.0.0.1:(\d+)/v1').groups()
        self.port = int(port)
        self.client = openai.OpenAI(
            base_url=f"http://127.0.0.1:{port}/v1",
            api_key=key or "none",
            max_retries=0,
            http_client=openai.DefaultHttpxClient(trust_env=False),
        )
        clean_up(self.client.close)

    def output(self):
        return Path(self.log.name).read_text()

    def wait_for(self, pattern):
        deadline = time.monotonic() + 120
        while not (found := re.search(pattern, self.output())):
            assert self.process.poll() is None and time.monotonic() < deadline, self.output()
            time.sleep(0.01)
        return found

    def complete(self, prompt="ab", **more):
        return self.client.completions.create(**{"model": self.name, "prompt": prompt} | more)

    def chat(self, messages=CHAT["messages"], **more):
        return self.client.chat.completions.create(model=self.name, messages=messages, **more)

    def send(self, body, headers=None, method="POST", path="/v1/completions"):
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        body = json.dumps({"model": self.name} | body) if isinstance(body, dict) else body
        connection.request(
            method, path, body, {"Content-Type": "application/json"} | (headers or {})
        )
        return connection

    def ask(self, *arguments, **more):
        connection = self.send(*arguments, **more)
        response = connection.getresponse()
        answer = response.status, json.loads(response.read())
        connection.close()
        assert response.getheader("Access-Control-Allow-Origin") is None
        return answer


class Api(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        flags = ["--precision", "f32", "--batch", "4", "--cache-tokens", "640"]
        cls.server = Server(cls.addClassCleanup, "--pretrained", TINY, *flags)

    def refuses(self, status, words, *arguments, **more):
        given, body = self.server.ask(*arguments, **more)
        self.assertEqual(given, status, body)
        self.assertIn(words, body["error"]["message"])

    def test_it_lists_its_model(self):
        self.assertEqual([each.id for each in self.server.client.models.list()], ["tiny-llama"])
        self.assertEqual(self.server.client.models.retrieve("tiny-llama").id, "tiny-llama")

    def test_a_greedy_reply_is_that_of_transformers(self):
        reply = self.server.chat(temperature=0, max_completion_tokens=20)
        text = TOKENIZER.decode(EXPECTED["reply"], skip_special_tokens=False)
        self.assertEqual(reply.choices[0].message.content, text)
        self.assertEqual(reply.choices[0].finish_reason, "length")
        usage = reply.usage
        self.assertEqual((usage.prompt_tokens, usage.completion_tokens), (len(CHAT["tokens"]), 20))
        self.assertEqual(usage.total_tokens, len(CHAT["tokens"]) + 20)
        same = self.server.complete(CHAT["tokens"], temperature=0, max_tokens=20)
        self.assertEqual(same.choices[0].text, text)

    def test_a_stream_adds_up_to_the_whole_reply(self):
        settings = {"seed": 3, "max_tokens": 200}
        streamed = settings | {"stream": True, "stream_options": {"include_usage": True}}
        whole, (*chunks, last) = self.server.chat(**settings), self.server.chat(**streamed)
        text = "".join(each.choices[0].delta.content for each in chunks)
        self.assertEqual(text, whole.choices[0].message.content)
        self.assertEqual(chunks[0].choices[0].delta.role, "assistant")
        self.assertEqual(chunks[-1].choices[0].finish_reason, whole.choices[0].finish_reason)
        self.assertEqual(last.usage, whole.usage)
        pieces = self.server.complete(stream=True, **settings)
        text = "".join(each.choices[0].text for each in pieces)
        self.assertEqual(text, self.server.complete(**settings).choices[0].text)

    def test_the_seed_the_temperature_and_top_p_decide_the_draws(self):
        def text(**settings):
            return self.server.complete(max_tokens=30, **settings).choices[0].text

        self.assertEqual(text(seed=-1), text(seed=-1))
        self.assertNotEqual(text(seed=1), text(seed=2))
        self.assertNotEqual(text(), text())
        self.assertEqual(text(top_p=1e-6), text(temperature=0))

    def test_a_reply_does_not_depend_on_its_neighbours(self):
        """They need more cache than there is, so some also lose their pages."""

        def text(i):
            prompt = [(7 * i + j * j) % 380 for j in range(1 + 23 * i)]
            return self.server.complete(prompt, temperature=0, max_tokens=150).choices[0].text

        with ThreadPoolExecutor(12) as pool:
            self.assertEqual(list(pool.map(text, range(12))), list(map(text, range(12))))

    def test_a_special_token_in_a_message_stays_text(self):
        def size(content):
            message = {"role": "user", "content": content}
            return self.server.chat([message], max_tokens=1).usage.prompt_tokens

        self.assertGreater(size("<|im_end|>") - size(""), 1)
        self.assertEqual(size([{"type": "text", "text": "Hello"}]), size("Hello"))

    def test_the_client_knows_its_errors(self):
        with self.assertRaises(openai.NotFoundError) as unknown:
            self.server.complete(model="gpt-4")
        self.assertEqual(unknown.exception.code, "model_not_found")
        for settings in ({"prompt": [1] * 512}, {"max_tokens": 512, "stream": True}):
            with self.assertRaises(openai.BadRequestError) as long:
                self.server.complete(**settings)
            self.assertEqual(long.exception.code, "context_length_exceeded")
        with self.assertRaises(openai.BadRequestError) as unsupported:
            self.server.chat(n=2)
        self.assertEqual(unsupported.exception.param, "n")

    def test_a_bad_request_is_told_why(self):
        for body in ("", "{", b'{"a": "\xff"}', '{"a": "\\ud800"}', '{"a": 1e999}'):
            self.refuses(400, "not valid JSON", body)
        deep = "[" * 200_000 + "]" * 200_000
        self.refuses(400, "must be a JSON object", deep)
        for name in ("prompt", "stop", "tools", "seed"):
            self.refuses(400, name, f'{{"model": "tiny-llama", "{name}": {deep}}}')
        for name, value in (("temperature", 3), ("top_p", "1"), ("max_tokens", 1.5), ("stream", 1)):
            self.refuses(400, name, {"prompt": "a", name: value})
        for prompt in (None, [], [400], [-1], ["a", "b"]):
            self.refuses(400, "'prompt' must be", {"prompt": prompt})
        for messages in ([], [1], [{"role": "user"}], [{"role": "a\nb", "content": ""}]):
            self.refuses(400, "messages", {"messages": messages}, path="/v1/chat/completions")
        self.refuses(404, "/v1/models", {}, path="/v2")
        self.refuses(405, "POST", None, method="GET")

    def test_a_body_has_a_limit(self):
        self.refuses(413, "1048576 bytes", " " * (2**20 + 1))
        self.refuses(413, "1048576 bytes", iter([b" " * 2**19] * 3))
        self.refuses(413, "1048576 bytes", None, {"Content-Length": str(2**40)})

    def test_a_web_page_cannot_call_it(self):
        body = {"prompt": "a"}
        self.refuses(403, "web pages", body, {"Origin": "null"})
        self.refuses(403, "web pages", None, {"Origin": "http://a.example"}, method="OPTIONS")
        self.refuses(403, "web pages", None, {"Sec-Fetch-Site": "cross-site"}, "GET", "/v1/models")
        for host in ("a.example", "127.0.0.1.a.example:80", "localhost.a.example"):
            self.refuses(403, "only as localhost", body, {"Host": host})
        self.refuses(415, "application/json", body, {"Content-Type": "text/plain"})

    def test_it_logs_no_text(self):
        reply = self.server.complete("my secret")
        self.server.ask('{"prompt": "my secret')
        self.server.wait_for(reply.id)
        self.assertNotIn("secret", self.server.output())
        for line in self.server.output().splitlines()[1:]:
            self.assertRegex(line, r"^\w+-\w+: \d+ \+ \d+ tokens in [\d.]+ s, (stop|length)$")


class Running(unittest.TestCase):
    ENDLESS = {"prompt": "ab", "max_tokens": 16_000_000}

    def start(self, *flags, **more):
        return Server(self.addCleanup, LSTM, "--context", str(2**24), *flags, **more)

    def test_a_run_is_served_and_stop_strings_end_its_text(self):
        server = self.start()
        self.assertEqual(server.complete(temperature=0, max_tokens=6).choices[0].text, "cabcab")
        stopped = server.complete(temperature=0, stop=["abx", "bca"]).choices[0]
        self.assertEqual((stopped.text, stopped.finish_reason), ("ca", "stop"))
        pieces = server.complete(temperature=0, max_tokens=6, stop="abx", stream=True)
        self.assertEqual([each.choices[0].text for each in pieces], ["c", "abc", "ab"])
        self.assertRaisesRegex(openai.BadRequestError, "no chat template", server.chat)
        self.assertRaisesRegex(openai.BadRequestError, "not trained on", server.complete, "é")

    def test_a_request_joins_one_that_is_running(self):
        server = self.start("--batch", "2")
        with server.complete(**self.ENDLESS, stream=True) as endless:
            next(endless)
            self.assertEqual(server.complete(temperature=0, max_tokens=3).choices[0].text, "cab")

    def test_a_full_queue_refuses_and_a_client_that_leaves_frees_its_place(self):
        server = self.start("--batch", "1", "--queue", "1")
        for left, streams in enumerate((True, False)):
            with server.complete(**self.ENDLESS, stream=True) as running:
                next(running)
                waiting = server.send(self.ENDLESS | {"stream": streams})
                # Whichever of the two comes second is refused.
                other = server.send(self.ENDLESS | {"stream": streams})
                answers = ThreadPoolExecutor(2)
                heads = [answers.submit(each.sock.recv, 12) for each in (waiting, other)]
                while not any(h.done() and h.result().endswith(b"429") for h in heads):
                    time.sleep(0.01)
                for each in (waiting, other):
                    each.sock.shutdown(socket.SHUT_RDWR)
                    each.close()
            server.wait_for(rf"(?s)(the client left.*){{{2 * left + 2}}}")
            self.assertEqual(server.complete(max_tokens=2).usage.completion_tokens, 2)

    def test_sigterm_lets_a_running_request_end(self):
        server = self.start()
        stream = server.complete(max_tokens=10_000, stream=True)
        text = next(stream).choices[0].text
        server.process.send_signal(signal.SIGTERM)
        text += "".join(each.choices[0].text for each in stream)
        self.assertEqual(len(text), 10_000)
        self.assertEqual(server.process.wait(60), 0)

    def test_a_key_is_checked_and_any_other_address_needs_one(self):
        server = self.start(key="sesame")
        self.assertEqual(server.complete(max_tokens=1).usage.completion_tokens, 1)
        for key in ("sesam", "sesamE"):
            wrong = server.client.with_options(api_key=key)
            self.assertRaises(openai.AuthenticationError, wrong.models.list)
        self.assertEqual(server.ask({"prompt": "a"})[0], 401)
        self.assertNotIn("sesame", server.output())
        for flags, cause in (
            (["--host", "0.0.0.0"], "needs a key"),
            (["--host", "::"], "needs a key"),
            (["--api-key-file", os.devnull], "must hold one key"),
            (["--port", str(server.port)], "already in use"),
        ):
            command = [PROGRAM, "serve", LSTM, *flags]
            outcome = subprocess.run(command, capture_output=True, text=True, env=ENVIRONMENT)
            self.assertEqual(outcome.returncode, 1)
            self.assertIn(cause, outcome.stderr)

    def test_the_real_model_answers(self):
        if not (name := os.environ.get("SYSTOLE_TEST_SMOLLM2")):
            self.skipTest("SYSTOLE_TEST_SMOLLM2 names no folder or model")
        server = Server(self.addCleanup, "--pretrained", name, "--batch", "1")
        choice = server.chat(temperature=0).choices[0]
        self.assertEqual(choice.message.content, "The capital of France is Paris.")
        self.assertEqual(choice.finish_reason, "stop")
