// Package robots reads robots.txt as RFC 9309 lays down, and names the line that
// decides. It does not need Colly.
//
// To judge a file that you have, use [Parse] and [File.Test]. To ask about a URL,
// use a [Client], which fetches each origin's file once and keeps it for a day.
package robots
