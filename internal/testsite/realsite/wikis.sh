# usage: wikis.sh mediawiki|dokuwiki DIR ADDRESS TEXTS
# Installs a stock wiki in DIR. Each page has two revisions, and links to three more pages.
set -euo pipefail
dir=$2 address=$3 texts=$4

mediawiki() {
	local root=/usr/share/mediawiki files names=() n revision
	MW_CONFIG_FILE='' php "$root/maintenance/install.php" --dbtype sqlite --dbpath "$dir" --confpath "$dir" \
		--server "http://$address" --scriptpath '' --skins Vector --pass a-test-password Wiki Admin
	export MW_CONFIG_FILE=$dir/LocalSettings.php
	echo "\$wgCacheDirectory='$dir/cache'; \$wgJobRunRate=0; \$wgPingback=false; \$wgArticlePath='/index.php/\$1';" >>"$MW_CONFIG_FILE"
	files=("$texts"/library/*.txt)
	for n in {0..299}; do names+=("Doc_$(basename "${files[n]}" .rst.txt | sed 's/^_*//; s/_*$//')"); done
	for revision in 1 2; do
		mkdir "$dir/$revision"
		for n in {0..299}; do
			{
				echo "<pre>$(head -n $((20 * revision)) "${files[n]}")</pre>$revision"
				for child in "${names[@]:3*n+1:3}"; do echo "* [[$child]]"; done
			} >"$dir/$revision/${names[n]}.txt"
		done
		echo "[[${names[0]}]] $revision" >"$dir/$revision/Main_Page.txt"
		php "$root/maintenance/importTextFiles.php" --overwrite --rc "$dir/$revision"/*.txt
	done
}

dokuwiki() {
	local root=$dir/wiki
	cp -rL /usr/share/dokuwiki "$root"
	rm -f "$root/inc/preload.php" "$root/install.php"
	cp -rL /etc/dokuwiki "$root/conf"
	cp -rL /var/lib/dokuwiki/data "$root/data"
	echo "<?php \$conf['savedir']='$root/data'; \$conf['useacl']=1; \$conf['updatecheck']=0; \$conf['dnslookups']=0; \$conf['indexdelay']=0;" >"$root/conf/local.php"
	echo '* @ALL 1' >"$root/conf/acl.auth.php"
	cat >"$root/fill.php" <<-'PHP'
		<?php define('DOKU_INC', __DIR__ . '/'); define('NOSESSION', 1); $_SERVER['REMOTE_ADDR'] = '127.0.0.1';
		require DOKU_INC . 'inc/init.php';
		$files = array_slice(glob("$argv[1]/library/*.txt"), 0, 150);
		$ids = array_map(fn($f) => 'lib:' . cleanID(basename($f, '.rst.txt')), $files);
		foreach ([1, 2] as $revision) {
		    foreach ($files as $n => $f) {
		        $links = implode(array_map(fn($id) => "  * [[:$id]]\n", array_slice($ids, 3 * $n + 1, 3)));
		        saveWikiText($ids[$n], "<code>\n" . mb_strcut(file_get_contents($f), 0, 1000 * $revision) . "\n</code>\n$revision\n$links", '');
		    }
		    sleep(1);
		}
		saveWikiText('start', "[[:$ids[0]]]", '');
	PHP
	php "$root/fill.php" "$texts"
}

"$1"
