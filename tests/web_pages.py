"""Pages in the manner of common sites and programs. "SITE" marks all that is not the article."""

STORY = (
    "Green tea keeps for about six months in a closed tin, away from light and from anything that smells. "
    "After that the leaves turn dull and the cup tastes flat. Oolong lasts longer, since it has been roasted. "
    "A fridge helps only while the packet is still sealed, because cold leaves draw water from the air as soon as they are opened."
)
CHINESE = "绿茶应放在密封的罐子里，避光避味，大约可以保存六个月。乌龙茶经过焙火，可以放得更久。冰箱只适合没有开封的茶叶，因为冷的茶叶一打开就会吸收空气里的水分。"
MENU = '<ul><li><a href="/">SITE home</a><li><a href="/shop">SITE shop</a><li><a href="/about">SITE about</a></ul>'

BLOG = f"""<!DOCTYPE html><html><head><title>Storing tea &#8211; Leaf Notes</title>
<meta name="description" content="How long tea keeps."><meta name="keywords" content="tea, storage">
<link rel="canonical" href="https://leaf.example/storing/"><script>var a = "SITE";</script></head>
<body class="single has-sidebar"><a class="skip-link" href="#content">SITE skip</a>
<div id="cookie-notice"><p>SITE uses cookies to give you the best experience.</p><button>SITE OK</button></div>
<header id="masthead"><h1><a href="/">Leaf Notes</a></h1><p>SITE motto</p><nav>{MENU}</nav></header>
<div id="content" class="with-sidebar"><article class="post tag-social category-ads">
<header class="entry-header"><h1 class="entry-title">Storing tea</h1><p>Posted in March.</p></header>
<div class="entry-content"><p>{STORY} See <a href="/tins/">tins</a>.</p>
<div class="ad-slot">SITE advert</div><aside><p>A pinch of rice keeps a tin dry.</p></aside>
<h2 id="cookies">Cookies</h2><p>Keep them in another tin.</p>
<div class="sharedaddy"><h3>SITE share</h3><a href="https://x.example/share">SITE post</a></div>
<h3>You might also like</h3>{MENU}</div>
<footer class="entry-footer"><a href="/tag/tea">SITE tag</a></footer></article>
<div id="comments"><h2>SITE replies</h2><article><p>SITE {STORY}</p></article></div></div>
<div id="secondary"><h2>SITE about us</h2><p>SITE We sell tea and write about it here.</p>{MENU}</div>
<footer><p>© SITE. All rights reserved.</p></footer></body></html>"""

NEWS = f"""<html><head><title>Tea prices rise | Markets | The Daily Leaf</title></head><body>
<div class="css-1a"><div role="navigation">{MENU}</div></div>
<div class="css-2b"><h1>Tea prices rise</h1><p>A dry spring has cut the harvest.</p></div>
<main><article><figure><img src="data:image/gif;base64,R0lG" data-src="https://img.example/a.jpg" alt="A field">
<figcaption>Picking in April.</figcaption></figure><p>{STORY}</p>
<div class="newsletter-signup"><p>SITE Get our letter each morning.</p><form><input><button>SITE go</button></form></div>
<p>Prices rose by a tenth.<span class="sr-only">SITE (opens a window)</span></p><p hidden>SITE</p></article>
<section><article><h3><a href="/coffee">SITE coffee falls</a></h3><p>SITE It is cheaper now.</p></article></section></main>
<div class="css-3c">SITE Download our app</div></body></html>"""

OLD = f"""<title>Storing tea - Leaf Notes</title><table><tr><td colspan=2><a href="a.html">SITE a</a> |
<a href="b.html">SITE b</a> | <a href="c.html">SITE c</a><tr><td>{MENU}<td><font size=2><h2>Storing tea</h2>
{STORY}<br><br>Buy little.<p><a href="p.html">Previous</a> | <a href="n.html">Next</a></table>
<center>Copyright SITE</center>"""

WIKIPEDIA = f"""<html><head><title>Oolong - Teapedia</title></head><body><header>{MENU}</header><main id="content">
<header><h1 id="firstHeading">Oolong</h1><div id="p-lang-btn"><label>SITE 9 languages</label>{MENU}</div></header>
<div id="bodyContent"><div id="siteSub">SITE From Teapedia</div><div id="mw-content-text"><div class="mw-parser-output">
<table class="infobox"><tr><th colspan="2">Oolong</th></tr><tr><th>Origin</th><td>Fujian</td></tr><tr><th>Oxidation</th><td>8–85%</td></tr></table>
<p>{STORY}<sup id="cite_ref-1" class="reference"><a href="#cite_note-1"><span>[</span>1<span>]</span></a></sup></p>
<div id="toc" class="toc"><h2>SITE contents</h2><ul><li><a href="#History">SITE 1</a></ul></div>
<div class="mw-heading"><h2 id="History">History</h2><span class="mw-editsection">[<a href="?edit">SITE</a>]</span></div>
<p>It is <span class="mwe-math-element"><span style="display: none;"><math alttext="{{\\displaystyle x^{{2}}}}"><mi>x</mi></math></span><img src="x.svg" alt="SITE"></span> old.</p>
<ol class="references"><li id="cite_note-1"><span class="mw-cite-backlink"><a href="#cite_ref-1">^</a></span> <cite>A tea book</cite>, p. 3.</li></ol>
<div role="navigation" class="navbox">{MENU}</div></div></div><div id="catlinks">{MENU}</div></div></main></body></html>"""

WECHAT = f"""<html><head><meta property="og:title" content="茶叶怎么保存"><title></title></head><body>
<div id="img-content"><h1 id="activity-name"> 茶叶怎么保存 </h1><div id="meta_content"><a href="javascript:void(0);">SITE 公众号</a></div>
<div id="js_content" style="visibility: hidden; opacity: 0;"><section><section><span>{CHINESE}</span></section></section>
<p><strong>注意：</strong><span>不要受潮。</span></p><p><br></p><section class="code-snippet__fix"><ul class="code-snippet__line-index"><li></li><li></li></ul>
<pre class="code-snippet__js" data-lang="python"><code><span>if&nbsp;dry:</span></code><code><span>&nbsp;&nbsp;keep()</span></code></pre></section></div></div>
<div id="js_pc_qr_code"><p>SITE 微信扫一扫</p></div></body></html>"""

MANUAL = f"""<html><head><title>Tins &#8212; Leaf 2.0 documentation</title><link rel="canonical" href="https://leaf.example/tins.html"></head><body>
<div class="related" role="navigation"><h3>SITE</h3>{MENU}</div><div class="body" role="main">
<section id="tins"><h1>Tins<a class="headerlink" href="#tins">¶</a></h1><p>{STORY} See <a href="lids.html#s-seal">seals</a>.</p>
<section id="navigation"><h2>Navigation</h2><p>Walk to <a href="shelf.html">the shelf</a>.</p></section>
<section id="comments"><h2>Comments</h2><p>Write them on the lid.</p>
<div class="admonition warning"><p class="admonition-title">Warning</p><p>Lids rust.</p></div></section></section></div>
<div class="sphinxsidebar">{MENU}</div><div class="footer">© SITE</div></body></html>"""


def confluence(title, crumbs, body, exported="Mar 03, 2030 09:15"):
    trail = "".join(f'<li><span><a href="{href}">{name}</a></span></li>' for name, href in crumbs)
    return f"""<html><head><title>Studio : {title}</title></head><body class="theme-default aui-theme-default"><div id="page"><div id="main">
<div id="main-header"><div id="breadcrumb-section"><ol id="breadcrumbs">{trail}</ol></div>
<h1 id="title-heading" class="pagetitle"><span id="title-text"> Studio : {title} </span></h1></div>
<div id="content" class="view"><div class="page-metadata">Created by SITE on Jan 02, 2030</div>
<div id="main-content" class="wiki-content group">{body}</div>
<div class="pageSection group"><div class="pageSectionHeader"><h2 id="attachments" class="pageSectionTitle">Attachments:</h2></div>
<div class="greybox"><img src="images/icons/bullet_blue.gif" alt=""/> <a href="attachments/7/8.pdf">plan.pdf</a> (application/pdf)<br/></div></div>
</div></div><div id="footer" role="contentinfo"><section class="footer-body"><p>Document generated by Confluence on {exported}</p></section></div></div></body></html>"""


NOTION = """<html><head><title>Glazes</title></head><body><article id="0123456789abcdef0123456789abcdef" class="page sans">
<header><div class="page-header-icon"><span class="icon">🏺</span></div><h1 class="page-title">Glazes</h1>
<table class="properties"><tbody><tr class="property-row"><th><span class="icon"><svg></svg></span>Tags</th><td><span class="selected-value">clay</span><span class="selected-value">fire</span></td></tr>
<tr class="property-row"><th>Status</th><td>Fired</td></tr></tbody></table></header>
<div class="page-body"><h1>Mixing</h1><ul class="bulleted-list"><li>Weigh</li></ul><ul class="bulleted-list"><li>Sieve</li></ul>
<ul class="to-do-list"><li><div class="checkbox checkbox-on"></div> <span>Test a tile</span></li></ul>
<figure class="callout"><div><span class="icon">💡</span></div><div>Wear a mask.</div></figure>
<figure class="link-to-page"><a href="Glazes/Celadon%20abc.html">Celadon</a></figure></div></article></body></html>"""
