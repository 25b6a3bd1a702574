"""Writes what the Jinja of `transformers` makes of some templates."""

import json
from pathlib import Path

from transformers.utils.chat_template_utils import render_jinja_template

MESSAGES = [
    {"role": "system", "content": '\u3000 Be "brief".\n'},
    {"role": "user", "content": "a,b,,ř\t\x01"},
    {"role": "assistant", "content": ""},
]
TEMPLATES = [
    "a\n  {% if true %}\n b\n  {% endif %}\n\t{# c #}\nd  {{ 1 }}\n {%+ if 1 +%}\ne{% endif %}\n\n",
    "a \n {{- 'b' -}} \n c {#- d -#} e {%- if 0 -%} f {%- else -%} g {%- endif %} { h }\r\ni",
    r"""{{ 'a\n\'\u0159\x41\q' "b" }}{{ {'k': {'l': '}}'}}['k'].l }}""",
    "{{ 1 + 2 * 3 - -4 }} {{ -7 // 2 }} {{ -7 % 3 }} {{ 1 ~ 2 + 0 if false else 1 ~ none ~ true }}",
    "{{ 0 or 'x' }} {{ 'y' and 0 }} {{ not 1 == 2 }} {{ 'a' < 'b' }} {{ 2 >= 2 }} {{ 'z' if 0 }}.",
    "{{ 'ř' in messages[1].content }} {{ 'role' not in messages[0] }} {{ 2 in (1, 2) }} "
    "{{ 1 in nothing }} {{ [1] + [2] == [1, 2] }} {{ true == 1 }}",
    "{% for m in messages[::-1] if m.content %}{{ loop.index }}/{{ loop.length }}{{ m.role[:3] }}"
    "{{ loop.first }}{{ loop.last }}{{ loop.revindex0 }}{{ loop.previtem is defined }}{% endfor %}",
    "{% for i in range(9, 0, -2) %}{% if i == 7 %}{% continue %}{% elif i < 3 %}{% break %}"
    "{% endif %}{{ i }}{% endfor %}{% for i in [] %}{% else %}empty{% endfor %}",
    "{% set a = 1 %}{% set n = namespace(a=1) %}{% for m in messages %}{% set a = a + 1 %}"
    "{% set n.a = n.a + a %}{% endfor %}{{ a }} {{ n.a }}{% set b, c = [2, 3] %}{{ b }}{{ c }}",
    "{% set t %}x{{ 1 }}{% endset %}{% macro f(a, b=t) %}{{ a }}{{ b }}{{ f(a - 1, b='y') if a }}"
    "{% endmacro %}{{ f(2) }}{% generation %}g{% endgeneration %}",
    "[{{ messages[0].content | trim }}][{{ messages[0].content.lstrip() }}]"
    "[{{ messages[0].content.rstrip('.\\n') }}][{{ messages[1].content | length }}]",
    "{{ messages[1].content.split(',') | join('|') }} {{ 'a b c'.split(' ', 1)[-1] }} "
    "{{ 'aXa'.replace('a', 'bb') }} {{ 'hello'[1:-1] }} {{ 'hello'[-9:9:2] }} {{ 'ab'[5] }}"
    "{{ 'ab'.startswith(('x', 'a')) }} {{ 'ab'.endswith('a') }} {{ 'uSer' | capitalize }}",
    "{{ messages | tojson }} {{ {'a': [1, none, true], 'b': {}} | tojson(indent=2) }}",
    "{{ messages | selectattr('role', 'equalto', 'user') | map(attribute='role') | list | first }}"
    "{{ messages | rejectattr('content') | list | length }}{{ [0, 1] | select | list | last }}",
    "{% for k, v in messages[2].items() %}{{ k }}={{ v }};{% endfor %}{{ messages[0].get('x') }}"
    "{{ messages[0].x | default('d') }}{{ '' | default('e', true) }}{{ messages[0].get('x', 1) }}",
    "{{ tools is none }}{{ x is not defined }}{{ 'a' is string }}{{ messages[0] is mapping }}"
    "{{ 'a' is iterable }}{{ 0 is false }}{{ 3 is odd }}{{ 1 is eq 1 }}{{ add_generation_prompt }}",
]

rendered = {
    each: render_jinja_template([MESSAGES], chat_template=each, add_generation_prompt=True)[0][0]
    for each in TEMPLATES
}
expected = json.dumps({"messages": MESSAGES, "texts": rendered}, ensure_ascii=False, indent=0)
Path(__file__).with_name("templates.json").write_text(expected + "\n")
