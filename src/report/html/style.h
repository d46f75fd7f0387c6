#pragma once

#include <string_view>

namespace blobcheck::report::html {

constexpr std::string_view kStyleSheet = R"css(
:root{color-scheme:light dark;--page:#f5f6f8;--card:#fff;--ink:#1b2028;--faint:#5a6472;
--line:#dde1e7;--well:#edf0f4;--good:#17703c;--bad:#be2323;--unsure:#8a5a00;--old:#3572b0;
--good-bg:#e2f4e8;--bad-bg:#fde9e7;--unsure-bg:#fdf1d3}
@media(prefers-color-scheme:dark){:root{--page:#12151a;--card:#1b1f26;--ink:#e6e9ee;
--faint:#9ba5b3;--line:#303742;--well:#272d37;--good:#62cf8c;--bad:#ff8078;--unsure:#eec056;
--old:#78aee8;--good-bg:#16301f;--bad-bg:#3b1c1c;--unsure-bg:#352b10}}
.good{--tone:var(--good);--tint:var(--good-bg)}.bad{--tone:var(--bad);--tint:var(--bad-bg)}
.unsure{--tone:var(--unsure);--tint:var(--unsure-bg)}.old{--tone:var(--old)}
.plain{--tone:var(--faint);--tint:var(--well)}
*{box-sizing:border-box}
body{margin:0 auto;max-width:62rem;padding:1.25rem 1rem;background:var(--page);color:var(--ink);
font:15px/1.5 system-ui,sans-serif;overflow-wrap:anywhere}
p{margin:.3rem 0}a{color:inherit}
code,pre,.path{font:13px/1.5 ui-monospace,monospace}
.faint,.path,footer,figcaption,th{color:var(--faint)}
footer{font-size:13px;margin-top:1rem}
#verdict{background:var(--tint);border-left:6px solid var(--tone);border-radius:10px;
padding:1rem 1.25rem}
h1{margin:0;font-size:clamp(1.25rem,4vw,1.7rem);line-height:1.25}h1 b{color:var(--tone)}
h2{margin:1.75rem 0 0;font-size:1.25rem}
h3{margin:0;font-size:1.1rem}
h4{margin:1.3rem 0 .4rem;font-size:.8rem;letter-spacing:.06em;text-transform:uppercase;
color:var(--faint)}
section{background:var(--card);border:1px solid var(--line);border-radius:10px;margin-top:1rem;
padding:1rem clamp(.75rem,3vw,1.25rem)}
section>header,article>header{display:flex;flex-wrap:wrap;gap:.1rem .6rem;align-items:baseline}
.badge{background:var(--tint);color:var(--tone);border-radius:1em;padding:.1em .7em;
font-size:13px;font-weight:600;white-space:nowrap}
.counts{display:flex;gap:2px;height:8px;margin:.7rem 0 .4rem;border-radius:4px;overflow:hidden}
.counts i{background:var(--tone);min-width:6px}
.legend{display:flex;flex-wrap:wrap;gap:0 1.2rem;font-size:14px}
.legend [class]::before{content:"";display:inline-block;width:.6em;height:.6em;margin-right:.4em;
border-radius:50%;background:var(--tone)}
article{border-left:3px solid var(--tone);padding:0 0 0 .8rem;margin:.9rem 0;break-inside:avoid}
figure{margin:.4rem 0}
svg{display:block;width:100%;height:18px;border-radius:3px;background:var(--well);
outline:1px solid var(--line)}
svg.unknown{background:repeating-linear-gradient(135deg,var(--tint) 0 6px,var(--card) 6px 12px)}
.wrong{fill:var(--tone)}.absent{fill:var(--tone);opacity:.45}
figcaption{display:flex;justify-content:space-between;gap:1rem;font-size:13px;text-align:center}
figcaption :first-child,figcaption :last-child{white-space:nowrap}
pre{margin:.4rem 0;padding:.55rem .8rem;background:var(--well);border-radius:6px;
white-space:pre-wrap;user-select:all}
table{width:100%;border-collapse:collapse}
th{font-size:13px;font-weight:400;text-align:left}
td,th{padding:.3rem .6rem .3rem 0}td{border-top:1px solid var(--line)}
td:first-child{width:1%}
.number{width:1%;padding:.3rem 0 .3rem 1.2rem;text-align:right;white-space:nowrap;
font-variant-numeric:tabular-nums}
summary{cursor:pointer;margin:.6rem 0;color:var(--faint)}
@media(max-width:32rem){.wide{display:none}.number{padding-left:0}}
)css";

}  // namespace blobcheck::report::html
