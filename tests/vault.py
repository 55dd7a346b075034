"""A small Obsidian vault with a Notion export and an MDX page in it. "hush" marks what is private."""

STUDIO, GLAZES, STOCK, CELADON = (digit * 4 + "0123456789abcdef0123456789ab" for digit in "1234")
EXPORT = "Export-0a1b2c3d-0000-4000-8000-0123456789ab"

KILN = """

---
aliases: Oven, The big one
tags: #Pottery #equipment/kiln
category: "[[Workshop]]"
title: null
description: Our gas kiln %%hush%%
---
# Kiln #gear

The kiln burns propane %%hush, bought cheaply%% and reaches ==cone 10== in nine hours.^[Longer in winter.] #pottery #窑 #🔥

> [!WARNING]- Hot bricks
> Wear gloves when you unload it. %%hush%%
> %%
> hush
> %%
> > [!tip]+
> > Leather ones last longest.
>
> ```dataview
> LIST FROM #hush
> ```
> Dry them afterwards.

## Cooling %%hush%%

Leave the damper shut overnight. %%hush begins

```
hush in a fence that never closes

# hush heading

hush ends%% Open it at 90 degrees. ^damper

- Sweep the floor
- %%hush%%
- Wash the shelves %%hush
  and hush%%
- Count the posts

^chores

| Cone | Degrees |
|---|---|
| 6 %%hush | hush%% | 1222 |
%%hush%%
| 10 | 1285 |
^cones

Paint it #fff or #1a2b3c, see item #1, and code it in C# with `#nope %%shown%%`.

```python
%%time
print("#nope")
```

Last of all, lock the shed. %%hush
hush to the end
"""

FILES = {
    ".obsidian/templates.json": '{"folder": "Templates"}',
    ".trash/Old.md": "hush",
    "Templates/Daily.md": "# {{date}}\n\nhush",
    "Gear/Kiln.md": KILN,
    "Firing day.md": (
        '---\n{\n\t"tags": ["log"],\n\t"aliases": null\n}\n---\n'
        "We lit [[Oven|the oven]] at six, <% tp.date.now() %> as [[kiln#Cooling]] says.\n\n"
        "![[Kiln#^damper]] ![[Kiln#^chores]] ![[Kiln]]\n\n"
        "![[pot.png|200]] ![[scan.odg#page=2&height=300]] [[Plan.excalidraw]] [[Board.canvas]]\n\n"
        "See [the guide](docs/guide), [[prices.csv]] and [the key](../vault/id_rsa).\n"
    ),
    "茶/绿茶.md": "绿茶应当密封冷藏%%hush%%。^[开封后一个月内喝完] #茶/绿茶\n\n> [!tip] 水温\n> 用==八十度==的水冲泡。\n",
    "Attachments/pot.png": b"png",
    "Attachments/scan.odg": b"odg",
    "id_rsa": "hush",
    "prices.csv": "Clay,Price\nStoneware,7\nPorcelain,9\n",
    "Plan.excalidraw.md": "---\n\nexcalidraw-plugin: parsed\n---\n==Switch view==\n\n# Text\nhush ^a1\n",
    "Board.canvas": '{"nodes": []}',
    "Dashboard.md": "# Dashboard\n\n```dataview\nTABLE hush FROM #log\n```\n\n<%* hush() %>\n",
    "Clippings/Wood ash.md": (
        '---\ntitle: "Wood ash: a glaze for nothing"\nsource: "https://example.org/ash_glaze?a=1"\n'
        'author:\n  - "[[A potter]]"\npublished:\ncreated: 2030-01-01\n'
        'description: "How to wash ash."\ntags:\n  - "clippings"\n---\n'
        "Soak the ash for three days, and pour the lye off each morning.\n"
    ),
    f"{EXPORT}/Studio {STUDIO}.md": (
        "# Studio\n\nThe studio has two wheels and a slab roller.\n\n"
        "<aside>\n💡 The last to leave turns the water off.\n\n</aside>\n\n"
        f"[Glazes](Studio/Glazes%20{GLAZES}.md)\n\n"
        f"[Stock](Studio%20{STUDIO}/Stock%20{STOCK}.csv)\n\n"
        f"[Celadon](https://www.notion.so/Celadon-{CELADON}?pvs=21)\n"
    ),
    f"{EXPORT}/Studio {STUDIO}/Glazes {GLAZES}.md": "Sieve every glaze twice before use.\n",
    f"{EXPORT}/Studio {STUDIO}/Stock {STOCK}.csv": "Name,Litres\nCeladon,4\n",
    f"{EXPORT}/Studio {STUDIO}/Stock {STOCK}_all.csv": "Name,Litres\nCeladon,4\nTenmoku,2\n",
    f"{EXPORT}/Studio {STUDIO}/Stock {STOCK}/Celadon {CELADON}.md": (
        "# Celadon\n\nLitres: 4\nStatus: Mixed\n\nIt turns green only in reduction.\n"
    ),
    "docs/guide.mdx": """---
title: Wheel guide
---
import Tabs from '@theme/Tabs';
import {
  Chart,
} from './hush';

export const meta = {
  a: 'hush }',

  b: 2,
};

Centre the clay {/* hush */} before you open it.

<Tabs
  values={[{label: 'hush', go: () => 1 > 0}]}
  {...rest}
>
    <Tabs.Item label={"Kick wheel"} default>
        Kick **slowly** at first.

        - Keep your back straight
            - and your elbows in

        ```js
        import speed from 'wheel';
          speed({/* shown */});
        ```
    </Tabs.Item>
    <Tabs.Item label="Electric">

      Press the pedal gently.

    </Tabs.Item>
</Tabs>

<Chart data={{a: [1, 2]}} />

import duties are high on clay.
""",
}
